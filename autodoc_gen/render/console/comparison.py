"""A comparison in the terminal."""

from collections import defaultdict

from autodoc_gen.errors import some
from autodoc_gen.render.console.screen import Screen
from autodoc_gen.render.tables.comparison import compared_shapes, figures_table, findings, labels, layers_table
from autodoc_gen.render.tables.evaluation import blame_table, outputs_table
from autodoc_gen.report.comparison import Comparison
from autodoc_gen.report.evaluation import Blame

_MOST_BLAMED = 5


def print_comparison(comparison: Comparison) -> None:
    """Print the models' figures side by side, then how each differs from the base."""
    screen = Screen()
    screen.table(f"For {compared_shapes(comparison)}", figures_table(comparison))
    for name, other in zip(labels(comparison)[1:], comparison.others, strict=True):
        screen.heading(name)
        for finding in findings(other):
            screen.line(finding, indent=2)
        if other.outputs:
            screen.table("Outputs, the worst first", outputs_table(other.outputs), 12)
        print_blame(screen, other.blame)
        screen.table("Layers, the worst weights first", layers_table(other, worst_first=True), 10)


def print_blame(screen: Screen, blame: list[Blame]) -> None:
    """Print the most harmful tensors, and each of their reasons once."""
    worst = blame[:_MOST_BLAMED]
    screen.table("Each tensor quantized alone, the most harmful first", blame_table(worst))
    by_reason: dict[str, list[str]] = defaultdict(list)
    for each in worst:
        by_reason[each.reason].append(each.tensor)
    for reason, tensors in by_reason.items():
        screen.line(f"{some(tensors, 1)}: {reason}", "dim", 2)
