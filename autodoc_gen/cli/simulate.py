"""`onnx-autodoc simulate`."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from autodoc_gen.cli import shared

T = TypeVar("T")

_SCREEN = Path("-")
_QUIET_SECONDS = 5


@click.command()
@click.argument("model", type=shared.MODEL)
@click.option(
    "--format", metavar="NAME", help="int (the default), fp16, bf16, fp8_e4m3, fp4, nf4, FP_e3, F2P_sr_h2, ..."
)
@click.option("--bits", "--cntr-size", type=int, metavar="N", help="The width, with the sign: 2 to 16. Default: 8.")
@click.option("--signed/--unsigned", default=None, help="Default: signed.")
@click.option("--symmetric/--asymmetric", default=None, help="Default: symmetric if signed.")
@click.option(
    "--granularity", type=click.Choice(["tensor", "channel", "block"]), help="What shares a scale. Default: tensor."
)
@click.option("--block-size", type=int, metavar="N", help="Weights in a block. Default: 32.")
@click.option(
    "--layers", multiple=True, metavar="all|first|GLOB", help="The layers to change; repeatable. Default: all."
)
@click.option("--delta", metavar="SHARE", help="Instead of quantizing, move each weight up or down by this share.")
@click.option("--seed", type=int, help="For --delta and the random input. Default: 0.")
@click.option("--samples", type=shared.FILE, help="An .npz file of examples, with optional labels.")
@click.option("--max-size", metavar="BYTES", help="Plan which layers to keep in float within this model size.")
@click.option("--min-sqnr", type=float, metavar="DB", help="Plan which layers to keep in float for this output SQNR.")
@click.option("--no-run", is_flag=True, help="Measure the weights only, without running the model.")
@click.option("--out-json", type=shared.FILE, help="Write the result as JSON.")
@click.option("--out-model", type=shared.FILE, help="Save the simulated model: float weights that lie on the grid.")
@click.option(
    "--debug", type=shared.FILE, is_flag=False, flag_value="-", metavar="[FILE]", help="Add the interim values."
)
@click.option("--quiet", "-q", is_flag=True, help="Print no summary.")
@shared.model_flags
def simulate(
    model: Path, out_json: Path | None, out_model: Path | None, debug: Path | None, quiet: bool, **flags: Any
) -> None:
    """Show what a model would lose with its weights in another number format."""
    from autodoc_gen.config.values import validated
    from autodoc_gen.evaluation.simulation.request import SimulationRequest
    from autodoc_gen.evaluation.simulation.simulate import Simulator
    from autodoc_gen.render.console.simulation import print_simulation
    from autodoc_gen.render.markup.text import printable

    asked = {name: value for name, value in flags.items() if name in SimulationRequest.model_fields and value != ()}
    request = validated(SimulationRequest, asked | {"run": not flags["no_run"]})
    request.distortion()  # a wrong format is refused before a large model is read
    analysis = shared.analyse(model, flags, (out_json, out_model, None if debug == _SCREEN else debug))
    interim: list[str] = []
    simulator = Simulator(analysis, request, _progress, interim.append if debug else None)
    result = simulator.run()
    lines = "".join(f"{' ' * 2 * line.startswith(' ')}{printable(line)}\n" for line in interim)
    if debug == _SCREEN:
        click.echo(lines)
    elif debug:
        shared.write(debug, lines)
    if out_json:
        shared.write(out_json, result.to_json())
    if out_model:
        simulator.save(out_model)
    if not quiet:
        print_simulation(result)


def _progress(items: Sequence[T], label: str) -> Iterable[T]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(items, label, console=console, transient=True)
        return
    told = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - told > _QUIET_SECONDS:  # a log cannot redraw a bar
            click.echo(f"{label}: {done} of {len(items)}", err=True)
            told = time.monotonic()
        yield item
