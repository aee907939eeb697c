"""A comparison in the terminal."""

from autodoc_gen.render.console.screen import Screen
from autodoc_gen.render.tables.comparison import compared_shapes, figures_table, findings, labels, layers_table
from autodoc_gen.report.comparison import Comparison


def print_comparison(comparison: Comparison) -> None:
    """Print the models' figures side by side, then how each differs from the base."""
    screen = Screen()
    screen.table(f"For {compared_shapes(comparison)}", figures_table(comparison))
    for name, other in zip(labels(comparison)[1:], comparison.others, strict=True):
        screen.heading(name)
        for finding in findings(other):
            screen.line(finding, indent=2)
        screen.table("Layers, the worst weights first", layers_table(other, worst_first=True), 10)
