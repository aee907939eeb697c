"""`onnx-autodoc check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autodoc_gen.cli.flags import FILE, MODEL, hardware_flags, model_flags, threshold_flags
from autodoc_gen.cli.opening import analyse, guard, sidecar_of, site_settings
from autodoc_gen.cli.output import write
from autodoc_gen.errors import AutodocError
from autodoc_gen.system.log import log

if TYPE_CHECKING:
    from autodoc_gen.config.budgets import Budgets
    from autodoc_gen.report.structure import Severity
    from autodoc_gen.report.verdict import Verdict


@click.command()
@click.argument("paths", metavar="[PATH]...", type=MODEL, nargs=-1)
@click.option(
    "--fail-on",
    type=click.Choice(["info", "warning", "error"]),
    default="error",
    help="The least severity of a risk signal that fails. Default: error.",
)
@click.option("--max-params", metavar="N", help="Such as 25M.")
@click.option("--max-macs", metavar="N", help="Such as 4.5G.")
@click.option("--max-file-size", metavar="BYTES", help="Such as 100MB.")
@click.option("--max-vram", metavar="BYTES", help="On the device that --hardware names.")
@click.option("--max-latency", metavar="MS", help="On the device that --hardware names.")
@click.option("--min-accuracy", metavar="SHARE", help="On the labelled samples, such as 95%.")
@click.option(
    "--runs-on",
    multiple=True,
    metavar="RUNTIME",
    help="Must run the whole model: cpu, cuda, tensorrt, openvino, wasm, webgpu, coreml or qnn. Repeat it for several.",
)
@click.option("--samples", type=FILE, help="An .npz file of labelled examples. Default: the sidecar's.")
@click.option("--baseline", type=FILE, help="An earlier report of the model.")
@click.option("--max-growth", metavar="SHARE", help="Over the baseline, such as 10%. Default: 0%.")
@click.option("--out-md", type=FILE, help="Write a summary for a pull request.")
@click.option("--quiet", "-q", is_flag=True, help="Print only what fails.")
@hardware_flags
@threshold_flags
@model_flags
def check(paths: tuple[Path, ...], fail_on: "Severity", out_md: Path | None, quiet: bool, **flags: Any) -> None:
    """Hold models to their budgets and to a risk severity.

    A PATH is a model or a folder of them. By default it is the site's models folder.
    """
    from autodoc_gen.render.markup.templating import render
    from autodoc_gen.report.units import plural

    if not paths and not flags["config_file"] and Path("mkdocs.yml").is_file():
        flags["config_file"] = Path("mkdocs.yml")
    models = _models(paths or (site_settings(flags["config_file"]).models_dir,))
    if flags["baseline"] and len(models) > 1:
        raise AutodocError("--baseline is the report of one model. Check one model, or put baseline in each sidecar.")
    given = _given_budgets(flags)
    if out_md:
        _guard(out_md, models, flags)

    verdicts = []
    for model in models:
        verdict = _verdict(model, given, fail_on, flags)
        _print(verdict, quiet)
        verdicts.append(verdict)
    failed = [verdict for verdict in verdicts if verdict.error or verdict.breaches]
    tally = f"{len(verdicts) - len(failed)} of {plural(len(verdicts), 'model')} passed."
    if not quiet:
        click.echo(tally)
    if out_md:
        write(out_md, render("check.md.j2", "markdown", verdicts=verdicts, failed=failed, tally=tally, fail_on=fail_on))
    if failed:
        could_not_check = any(verdict.error for verdict in failed)
        click.get_current_context().exit(2 if could_not_check else 1)


def _models(paths: tuple[Path, ...]) -> list[Path]:
    """Each model once, named from the current folder where it lies inside that."""
    found = [model for path in paths for model in (_models_in(path) if path.is_dir() else [path])]
    here = Path.cwd()
    return list(dict.fromkeys(path.relative_to(here) if path.is_relative_to(here) else path for path in found))


def _models_in(folder: Path) -> list[Path]:
    from autodoc_gen.catalog.discover import discover

    discovery = discover(folder)
    if not discovery.models:
        raise AutodocError(f"{folder}: there is no model in this folder, so nothing would be checked. Check the path.")
    for notice in discovery.notices:
        log.warning("%s", notice)
    return [found.file for found in discovery.models]


def _guard(out_md: Path, models: list[Path], flags: dict[str, Any]) -> None:
    """The summary is written even when a model cannot be checked, so every model's files are listed first."""
    from autodoc_gen.graph.io.load import load
    from autodoc_gen.pipeline.opening import data_files
    from autodoc_gen.system.files import guard_outputs

    guard([out_md], models, flags)
    for model in models:
        try:
            files = data_files(load(model))
        except AutodocError:
            continue  # its verdict will say why
        guard_outputs([out_md], files)


def _given_budgets(flags: dict[str, Any]) -> dict[str, Any]:
    """The budgets that the flags set, which overrule those of every sidecar."""
    from autodoc_gen.config.budgets import Budgets
    from autodoc_gen.config.validation import validated

    devices = flags["hardware"]
    if len(devices) > 1 or "," in "".join(devices):
        raise AutodocError("a budget holds for one device. Give --hardware once.")
    given = {name: value for name, value in flags.items() if name in Budgets.model_fields and value not in (None, ())}
    if "baseline" in given:
        given["baseline"] = str(given["baseline"])
    if devices:
        given["device"] = devices[0]
    return validated(Budgets, given).model_dump(exclude_none=True)


def _verdict(model: Path, given: dict[str, Any], fail_on: "Severity", flags: dict[str, Any]) -> "Verdict":
    """A model that cannot be checked gets a verdict that says so, and the others are still checked."""
    from autodoc_gen.cli.gate import judge
    from autodoc_gen.config.sidecar import path_from
    from autodoc_gen.evaluation.deployed import evaluated_report
    from autodoc_gen.report.report import Report
    from autodoc_gen.report.verdict import Verdict

    try:
        own = sidecar_of(model, flags).budgets
        budgets = own.model_copy(update=given)
        baseline = flags["baseline"] or path_from(model.parent, own.baseline)
        _refuse_incomplete(model, budgets)
        analysis = analyse(model, flags | {"hardware": (budgets.device or "cpu",)})
        if flags["samples"] and budgets.min_accuracy is None:
            raise AutodocError(f"{model}: --samples is for a budget of accuracy. Give --min-accuracy too.")
        report = analysis.report if budgets.min_accuracy is None else evaluated_report(analysis)
        outcomes = judge(report, budgets, Report.load(baseline) if baseline else None, fail_on)
    except AutodocError as error:
        return Verdict(path=str(model), error=str(error))
    return Verdict(path=str(model), outcomes=outcomes)


def _refuse_incomplete(model: Path, budgets: "Budgets") -> None:
    needs_device = budgets.max_latency is not None or budgets.max_vram is not None
    if needs_device and not budgets.device:
        raise AutodocError(
            f"{model}: a budget for latency or memory needs a device. Give --hardware, or device under budgets."
        )
    if budgets.max_growth is not None and not budgets.baseline:
        raise AutodocError(
            f"{model}: a budget for growth needs a report to grow from. Give --baseline, or baseline under budgets."
        )


def _print(verdict: "Verdict", quiet: bool) -> None:
    from autodoc_gen.render.markup.text import printable
    from autodoc_gen.report.units import plural

    if verdict.error:
        click.echo(f"Error: {printable(verdict.error)}", err=True)
    for breach in verdict.breaches:
        click.echo(printable(f"FAIL {verdict.path}: {breach.check}: {breach.text}"))
    if not (quiet or verdict.error or verdict.breaches):
        click.echo(f"ok   {printable(verdict.path)} ({plural(len(verdict.outcomes), 'budget')})")
