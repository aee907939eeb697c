"""A comparison in the terminal."""

from autodoc_gen.render.console.screen import Screen
from autodoc_gen.render.tables.comparison import compare_context, findings, layers_table
from autodoc_gen.report.comparison import Comparison


def print_comparison(comparison: Comparison) -> None:
    screen, context = Screen(), compare_context(comparison)
    screen.table(f"For {context['held_for']}", context["summary"])
    for name, other in zip(context["names"][1:], comparison.others, strict=True):
        screen.heading(name)
        for finding in findings(other):
            screen.line(finding, indent=2)
        screen.table("Layers, the worst weights first", layers_table(other, worst_first=True), 10)
