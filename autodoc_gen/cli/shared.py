"""The flags that every command which reads a model takes."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from autodoc_gen.errors import AutodocError

if TYPE_CHECKING:
    from autodoc_gen.config.settings import Settings
    from autodoc_gen.pipeline.analysis import Analysis

F = TypeVar("F", bound=Callable[..., Any])


class _ModelPath(click.Path):
    """A sidecar stands for its model: for one on the hub, it is the only file there is to name."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        if str(value).startswith(("hf://", "https://")):
            raise AutodocError(
                f"{value}: this is not a file. For a model on the hub, give an x.yml with `source:` in it."
            )
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        if path.suffix.lower() not in (".yml", ".yaml") or not path.is_file():
            return path
        from autodoc_gen.catalog.discover import names_a_source

        model = path.with_suffix(".onnx")
        return model if model.exists() or names_a_source(path) else path


FILE = click.Path(dir_okay=False, path_type=Path)
MODEL = _ModelPath()

log = logging.getLogger("mkdocs.plugins.onnx_autodoc")


def _pairs(_: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        name, equals, setting = value.rpartition("=")
        if not equals or not name:
            raise click.BadParameter(f"'{value}' is not of the form {flag.metavar}.")
        if pairs.setdefault(name, setting) != setting:
            raise click.BadParameter(f"'{name}' is given twice.")
    return pairs


def _set_level(_: click.Context, __: click.Parameter, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(levelname)s: %(message)s"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(level.upper())


def log_level(default: str = "warning") -> Callable[[F], F]:
    levels = click.Choice(["debug", "info", "warning", "error"], case_sensitive=False)
    text = f"How much to say on stderr. Default: {default}."
    return click.option("--log-level", type=levels, default=default, callback=_set_level, expose_value=False, help=text)


def model_flags(command: F) -> F:
    for flag in (
        log_level(),
        click.option("--no-sidecar", is_flag=True, help="Ignore the .yml and .md files beside the model."),
        click.option("--inputs", type=FILE, help="An .npz file with one example call: an array for each input."),
        click.option(
            "--input-shape",
            "input_shapes",
            multiple=True,
            metavar="NAME=1x3x224x224",
            callback=_pairs,
            help="The shape of an input.",
        ),
        click.option(
            "--dim", "dims", multiple=True, metavar="NAME=N", callback=_pairs, help="The size of a named dimension."
        ),
        click.option("--batch-size", type=click.IntRange(min=1), metavar="N", help="Default: the model's own, or 1."),
    ):
        command = flag(command)
    return command


def hardware_flags(command: F) -> F:
    precisions = "fp32, tf32, fp16, bf16, fp8 or int8. Default: the model's own."
    hardware = click.option(
        "--hardware", multiple=True, metavar="ID|auto", help="A device; repeat it to compare. Default: auto."
    )
    config = click.option("--config-file", "-f", type=FILE, help="Start from the settings of this mkdocs.yml.")
    return hardware(click.option("--precision", metavar="TYPE", help=precisions)(config(command)))


def site_settings(config_file: Path | None) -> "Settings":
    from autodoc_gen.config.settings import load_config, settings_of
    from autodoc_gen.config.sidecar import LOCAL
    from autodoc_gen.devices.table import check_devices

    if not config_file:
        return LOCAL
    settings = settings_of(load_config(config_file))
    check_devices(settings)
    return settings


def analyse(model: Path, flags: dict[str, Any], outputs: tuple[Path | None, ...] = ()) -> "Analysis":
    """Load and bind a model, having made sure that no output would replace one of its files."""
    from autodoc_gen.catalog import hub
    from autodoc_gen.config.sidecar import options_for, own_files, read_sidecar
    from autodoc_gen.graph.io.load import load
    from autodoc_gen.pipeline.analysis import Analysis
    from autodoc_gen.system.files import guard_outputs

    log.info("Reading %s", model)
    given = flags | {"hardware": ",".join(flags.get("hardware", ())) or None}
    options = options_for(None if flags["no_sidecar"] else model, given, site_settings(flags.get("config_file")))
    source = None if flags["no_sidecar"] or model.exists() else read_sidecar(model).source
    loaded = Analysis(hub.fetch(source, lambda file: load(file).external) if source else model, options, str(model))
    guard_outputs(outputs, [*loaded.files, *own_files(model), flags.get("config_file")])
    log.debug(
        "%d nodes, bound to %s", len(loaded.view.flow.nodes), ", ".join(loaded.binder.input_shapes(loaded.binding))
    )
    click.get_current_context().call_on_close(lambda: warn(model, loaded.notices))
    return loaded


def warn(model: Path, notices: list[str]) -> None:
    from autodoc_gen.render.markup.text import printable

    for notice in notices:
        log.warning("%s: %s", model, printable(notice))


def write(path: Path, data: str | bytes) -> None:
    from autodoc_gen.system.files import write_output

    if path.suffix.lower() == ".onnx":
        raise AutodocError(
            f"{path}: a report is not a model, and would replace one of that name. Choose another ending."
        )
    write_output(path, data)
    log.info("Wrote %s", path)


def threshold_flags(command: F) -> F:
    ignore = click.option("--ignore-risk", "ignore_risks", multiple=True, metavar="ID", help="Silence a risk signal.")
    threshold = click.option(
        "--risk-threshold",
        "risk_thresholds",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_pairs,
        help="Move a signal's threshold.",
    )
    return ignore(threshold(command))
