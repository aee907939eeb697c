"""The search for a quantized model that keeps a budget."""
