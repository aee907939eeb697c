entry: Digit autoencoder
ports:
  code: The encoder's output.
  restored: The digit, from 0 (paper) to 1 (ink).
