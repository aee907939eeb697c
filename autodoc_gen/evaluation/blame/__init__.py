"""Finds which quantized tensors harm a model, by putting the quantization of each alone into its float base."""
