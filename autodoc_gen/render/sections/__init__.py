"""The named sections that pages and shared cards are lists of. `registry.py` has them all."""
