"""Binds a graph to input shapes, and propagates them through every node."""
