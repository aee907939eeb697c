"""The child's side of `quantize`: drives ONNX Runtime's own quantizers, which go by the names of operators."""
