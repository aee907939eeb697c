"""How compute and memory grow with each open dimension."""

from autodoc_gen.analysis.memory import liveness
from autodoc_gen.graph.shapes.axes import Role
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.report.costs import Growth, GrowthPoint

_MOST_CHARTS = 3
_FEWEST_POINTS = 3
_SIZES: dict[Role, tuple[int, ...]] = {
    "sequence": (16, 64, 256, 512),
    "past": (0, 256, 512, 1024, 4096),
    "spatial": (128, 256, 384, 512, 640),
    "samples": (16000, 48000, 80000, 160000),
    "frames": (8, 16, 32, 64),
    "batch": (1, 4, 16, 32),
}


def growth(binder: Binder, binding: Binding) -> list[Growth]:
    """A curve for each of the first few open dimensions, in the order of `_SIZES`."""
    if not binding.complete:
        return []
    charts = []
    chosen = binding.choice.sizes
    axis_of_group = {axis.group: axis for role in _SIZES for axis in chosen if axis.role == role}
    for group, axis in axis_of_group.items():
        points = []
        for size in sorted({*_SIZES[axis.role], chosen[axis]}):
            varied = binder.vary(binding, {group: size})
            if varied and (point := _point(binder, varied, size)):
                points.append(point)
        if len(points) >= _FEWEST_POINTS:
            charts.append(Growth(dimension=axis.title, points=points))
        if len(charts) == _MOST_CHARTS:
            break
    return charts


def _point(binder: Binder, binding: Binding, size: int) -> GrowthPoint | None:
    """None where the peak would be only a lower bound."""
    memory = liveness(binder.flow, binding)
    if not memory.complete:
        return None
    macs, _ = binding.tally.cost
    return GrowthPoint(size=size, macs=macs, peak_activation_bytes=memory.peak)
