"""What a model costs."""

from autodoc_gen.report.record import Record


class ParamCounts(Record):
    """How many parameters a model has."""

    total: int
    """Logical elements of every stored parameter. Packed weights count unpacked."""
    unique: int
    """Without second copies of a matrix."""
    trainable: int
    """`unique` without running statistics and the constant tables that the graph shows, such as rotary's."""
    complete: bool = True
    """If false, the model has weights that it does not store as tensors, and all three are lower bounds."""
    reasons: list[str] = []
    """Where those weights are, and what would mend it."""


class FlopCounts(Record):
    """The arithmetic of one call."""

    macs: int
    """Multiply-accumulates of convolutions, matrix products, recurrent cells and attention, for one call."""
    total: int
    """2 × `macs`, plus element-wise, pooling and normalisation work."""
    complete: bool
    """If false, both figures are lower bounds."""
    uncounted: list[str]
    """The operator types of the nodes that are missing from them."""
    uncounted_nodes: int
    reasons: list[str]
    """Why, and what would mend it."""


class MemoryEstimates(Record):
    """The memory that weights, activations and a KV cache take."""

    weight_bytes: int
    """Parameters as stored, with their scales and zero points. A lower bound unless `param_counts.complete`."""
    weight_bytes_by_type: dict[str, int]
    peak_activation_bytes: int | None
    """The most that is live at once, with every node run as written. None if no size is known."""
    deployed_activation_bytes: int | None = None
    """The same as a fusing runtime holds it: only between kernels, and as codes where they are quantized."""
    peak_complete: bool
    """If false, both peaks are lower bounds."""
    peak_node: str | None
    live_bytes: list[int]
    """What is live at each step of the main graph, constants left out."""
    kv_cache_bytes_per_token: int | None
    """None for a model without a cache."""


class GrowthPoint(Record):
    """The cost at one size of an open dimension."""

    size: int
    macs: int
    peak_activation_bytes: int


class Growth(Record):
    """How the cost grows with one open dimension."""

    dimension: str
    points: list[GrowthPoint]
