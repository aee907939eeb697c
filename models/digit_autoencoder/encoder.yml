entry: Digit autoencoder
ports:
  image: A digit, from 0 (paper) to 1 (ink).
  code: What the decoder needs to draw it again.
