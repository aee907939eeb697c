"""How compute and memory grow with each open dimension."""

from autodoc_gen.analysis.memory import liveness
from autodoc_gen.graph.shapes.axes import Role
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.report.costs import Growth, GrowthPoint

_MOST_CHARTS = 3
_SIZES: dict[Role, tuple[int, ...]] = {
    "sequence": (16, 64, 256, 512),
    "past": (0, 256, 512, 1024, 4096),
    "spatial": (128, 256, 384, 512, 640),
    "samples": (16000, 48000, 80000, 160000),
    "frames": (8, 16, 32, 64),
    "batch": (1, 4, 16, 32),
}


def growth(binder: Binder, binding: Binding) -> list[Growth]:
    if not binding.complete:
        return []
    charts = []
    groups = {axis.group: axis for role in _SIZES for axis in binding.choice.sizes if axis.role == role}
    for group, axis in groups.items():
        points = []
        for size in sorted({*_SIZES[axis.role], binding.choice.sizes[axis]}):
            if varied := binder.vary(binding, {group: size}):
                memory = liveness(binder.flow, varied)
                if memory.complete:
                    points.append(GrowthPoint(size=size, macs=varied.tally.cost[0], peak_activation_bytes=memory.peak))
        if len(points) > 2:
            charts.append(Growth(dimension=axis.title, points=points))
        if len(charts) == _MOST_CHARTS:
            break
    return charts
