"""`onnx-autodoc ops`."""

import json
from pathlib import Path
from typing import Any

import click

from autodoc_gen.cli.flags import FILE, MODEL, model_flags
from autodoc_gen.cli.opening import analyse
from autodoc_gen.cli.output import write
from autodoc_gen.system.log import log


@click.command()
@click.argument("model", type=MODEL)
@click.option("--output", "-o", type=FILE, help="A JSON file. Default: standard output.")
@model_flags
def ops(model: Path, output: Path | None, **flags: Any) -> None:
    """Write every quantized operation as JSON, with its scales and zero points."""
    from autodoc_gen.quantization.constants import ConstantValues
    from autodoc_gen.quantization.operations import operations

    analysis = analyse(model, flags, (output,))
    found = operations(analysis.view, ConstantValues(analysis.view.flow, analysis.binding))
    if not found:
        log.warning("%s has no quantized operations.", model)
    # One operation a line: indented, a 4-bit model's scales would run to millions of lines.
    lines = ",".join(f"\n {json.dumps(operation, allow_nan=False)}" for operation in found)
    text = '{"operations": [' + lines + "\n]}\n"
    if output:
        write(output, text)
    else:
        click.echo(text, nl=False)
