"""`onnx-autodoc ops`."""

import json
from pathlib import Path
from typing import Any

import click

from autodoc_gen.cli import shared


@click.command()
@click.argument("model", type=shared.MODEL)
@click.option("--output", "-o", type=shared.FILE, help="A JSON file. Default: standard output.")
@shared.model_flags
def ops(model: Path, output: Path | None, **flags: Any) -> None:
    """Write every quantized operation as JSON, with its scales and zero points."""
    from autodoc_gen.quantization.constants import ConstantValues
    from autodoc_gen.quantization.operations import operations

    analysis = shared.analyse(model, flags, (output,))
    found = operations(analysis.view, ConstantValues(analysis.view.flow, analysis.binding))
    if not found:
        shared.log.warning("%s has no quantized operations.", model)
    # One operation a line: indented, a 4-bit model's scales would run to millions of lines.
    text = '{"operations": [' + ",".join(f"\n {json.dumps(entry, allow_nan=False)}" for entry in found) + "\n]}\n"
    if output:
        shared.write(output, text)
    else:
        click.echo(text, nl=False)
