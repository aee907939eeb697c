"""`onnx-autodoc compare`."""

from pathlib import Path
from typing import Any

import click

from autodoc_gen.cli import shared


@click.command()
@click.argument("base", type=shared.MODEL)
@click.argument("others", metavar="OTHER...", type=shared.MODEL, nargs=-1, required=True)
@click.option("--samples", type=shared.FILE, help="An .npz file of examples, with optional labels, to run them all on.")
@click.option("--out-json", type=shared.FILE, help="Write the comparison as JSON.")
@click.option("--out-md", type=shared.FILE, help="Write it as Markdown.")
@click.option("--quiet", "-q", is_flag=True, help="Print no summary.")
@shared.hardware_flags
@shared.model_flags
def compare(
    base: Path, others: tuple[Path, ...], out_json: Path | None, out_md: Path | None, quiet: bool, **flags: Any
) -> None:
    """Show how variants or revisions of a model differ from it."""
    from autodoc_gen.evaluation.compare import comparison
    from autodoc_gen.render.console.comparison import print_comparison
    from autodoc_gen.render.markup.templating import render
    from autodoc_gen.render.tables import comparison as compare_tables

    first, *rest = (shared.analyse(path, flags, (out_json, out_md)) for path in (base, *others))
    result = comparison.compare(first, rest, first.options.samples)
    if out_json:
        shared.write(out_json, result.to_json())
    if out_md:
        shared.write(out_md, render("compare_file.md.j2", "markdown", **compare_tables.compare_context(result)))
    if not quiet:
        print_comparison(result)
    elif first.options.samples:
        for other in result.others:
            shared.warn(Path(other.path), [] if other.outputs else other.notes)
