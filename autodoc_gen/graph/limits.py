"""Bounds that keep a damaged file from using all memory or time. Each is well above any real model."""

NODES = 500_000
"""Nodes in a model, with subgraphs and with local functions expanded."""

NESTING = 64
"""Subgraphs and function calls inside one another."""

RANK = 64
"""Axes of a tensor, which is NumPy's own limit."""

FOLDED_ELEMENTS = 1 << 20
"""Elements of one constant that shape propagation will compute."""

FOLDED_BYTES = 256 << 20
"""Bytes of all such constants together (256 MiB)."""

LOOP_STEPS = 200_000
"""Nodes visited while following loops trip by trip."""
