"""A report as a notebook shows it. Its styles are inline, since notebooks drop style sheets."""

from html import escape
from typing import TYPE_CHECKING

from autodoc_gen.errors import some
from autodoc_gen.report import units
from autodoc_gen.report.tiles import cost_tiles

if TYPE_CHECKING:
    from autodoc_gen.report.report import Report

_FRAME = "max-width:52em;padding:.8em 1em;border:1px solid #8a919c70;border-radius:.5em;line-height:1.5"
_ROW = "display:flex;flex-wrap:wrap;gap:.4em 2em;margin:.6em 0"


def card_html(report: "Report") -> str:
    """A compact card."""
    tiles = "".join(
        f"<div><small>{escape(tile.label)}</small><br><strong>{escape(tile.value)}</strong>"
        f"<br><small>{escape(tile.note)}</small></div>"
        for tile in cost_tiles(report)
    )
    facts = "".join(f"<div><strong>{label}</strong> {escape(text)}</div>" for label, text in _facts(report))
    heading = f"<strong>{escape(report.metadata.path)}</strong><br>{escape(report.description)}"
    return f'<div style="{_FRAME}">{heading}<div style="{_ROW}">{tiles}</div>{facts}</div>'


def card_text(report: "Report") -> str:
    """The same as plain lines, which a notebook stores beside the card, and IPython's terminal shows."""
    tiles = [f"{tile.label}: {tile.value} ({tile.note})" for tile in cost_tiles(report)]
    facts = [f"{label} {text}" for label, text in _facts(report)]
    return "\n".join([report.metadata.path, report.description, *tiles, *facts])


def _facts(report: "Report") -> list[tuple[str, str]]:
    shapes = (f"{name} = {units.shape(shape)}" for name, shape in report.assumptions.input_shapes.items())
    facts = {
        "For": some(shapes, 4),
        "Not counted:": some(report.flop_counts.uncounted),
        "Runs on:": ", ".join(each.title for each in report.runtimes if each.verdict == "yes"),
        "Warnings:": some((each.title for each in report.risk_signals if each.severity != "info"), 6),
    }
    return [(label, text) for label, text in facts.items() if text]
