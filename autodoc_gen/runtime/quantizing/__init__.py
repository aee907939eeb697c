"""The child's side of `quantize`: prepares and calibrates a float model, and runs ONNX Runtime's quantizers on it."""
