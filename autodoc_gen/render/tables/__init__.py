"""The tables that pages, shared cards and the console have in common."""
