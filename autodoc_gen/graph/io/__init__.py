"""From a file to a graph, and back."""
