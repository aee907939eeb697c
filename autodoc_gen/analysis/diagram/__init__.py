"""Decides what each picture of a model shows.

Layers are divided into units, repeats are folded, and what is still too much is merged. `pictures.py` does that
for the model and for each box, and `sketches.py` turns each result into boxes and edges.
"""
