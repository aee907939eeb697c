"""`onnx-autodoc check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autodoc_gen.cli import shared
from autodoc_gen.errors import AutodocError

if TYPE_CHECKING:
    from autodoc_gen.report.structure import Severity
    from autodoc_gen.report.verdict import Verdict


@click.command()
@click.argument("paths", metavar="[PATH]...", type=shared.MODEL, nargs=-1)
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
@click.option("--baseline", type=shared.FILE, help="An earlier report of the model.")
@click.option("--max-growth", metavar="SHARE", help="Over the baseline, such as 10%. Default: 0%.")
@click.option("--out-md", type=shared.FILE, help="Write a summary for a pull request.")
@click.option("--quiet", "-q", is_flag=True, help="Print only what fails.")
@shared.hardware_flags
@shared.threshold_flags
@shared.model_flags
def check(paths: tuple[Path, ...], fail_on: "Severity", out_md: Path | None, quiet: bool, **flags: Any) -> None:
    """Hold models to their budgets and to a risk severity.

    A PATH is a model or a folder of them. By default it is the site's models folder.
    """
    from autodoc_gen.render.markup.templating import render
    from autodoc_gen.render.markup.text import printable
    from autodoc_gen.report.units import plural

    if not paths and not flags["config_file"] and Path("mkdocs.yml").is_file():
        flags["config_file"] = Path("mkdocs.yml")
    models = _models(paths or (shared.site_settings(flags["config_file"]).models_dir,))
    if flags["baseline"] and len(models) > 1:
        raise AutodocError("--baseline is the report of one model. Check one model, or put baseline in each sidecar.")
    if len(flags["hardware"]) > 1 or "," in "".join(flags["hardware"]):
        raise AutodocError("a budget holds for one device. Give --hardware once.")
    verdicts = []
    for model in models:
        verdicts.append(verdict := _judge(model, fail_on, out_md, flags))
        if verdict.error:
            click.echo(f"Error: {printable(verdict.error)}", err=True)
        for breach in verdict.breaches:
            click.echo(printable(f"FAIL {verdict.path}: {breach.check}: {breach.text}"))
        if not (quiet or verdict.error or verdict.breaches):
            click.echo(f"ok   {printable(verdict.path)} ({plural(len(verdict.outcomes), 'budget')})")
    failed = [verdict for verdict in verdicts if verdict.error or verdict.breaches]
    tally = f"{len(verdicts) - len(failed)} of {plural(len(verdicts), 'model')} passed."
    if not quiet:
        click.echo(tally)
    if out_md:
        shared.write(
            out_md, render("check.md.j2", "markdown", verdicts=verdicts, failed=failed, tally=tally, fail_on=fail_on)
        )
    click.get_current_context().exit(2 if any(verdict.error for verdict in failed) else int(bool(failed)))


def _models(paths: tuple[Path, ...]) -> list[Path]:
    from autodoc_gen.catalog.discover import model_files, stray_sidecars

    found = []
    for path in paths:
        if path.is_dir() and not (inside := model_files(path)):
            raise AutodocError(
                f"{path}: there is no model in this folder, so nothing would be checked. Check the path."
            )
        for notice in stray_sidecars(path) if path.is_dir() else ():
            shared.log.warning("%s", notice)
        found += inside if path.is_dir() else [path]
    here = Path.cwd()
    return list(dict.fromkeys(path.relative_to(here) if path.is_relative_to(here) else path for path in found))


def _judge(model: Path, fail_on: "Severity", out_md: Path | None, flags: dict[str, Any]) -> "Verdict":
    from autodoc_gen.cli.gate import judge
    from autodoc_gen.config.budgets import Budgets
    from autodoc_gen.config.sidecar import Sidecar, own_files, read_sidecar
    from autodoc_gen.config.values import validated
    from autodoc_gen.report.report import Report
    from autodoc_gen.report.verdict import Verdict
    from autodoc_gen.system.files import OutputClash, guard_outputs

    given = {name: str(value) for name, value in flags.items() if name in Budgets.model_fields and value is not None}
    overrides = validated(Budgets, given | {"device": next(iter(flags["hardware"]), None)}).model_dump(
        exclude_none=True
    )
    guard_outputs([out_md], [*own_files(model), flags["baseline"]])
    try:
        own = (Sidecar() if flags["no_sidecar"] else read_sidecar(model)).budgets
        budgets = own.model_copy(update=overrides)
        if (budgets.max_latency or budgets.max_vram is not None) and not budgets.device:
            raise AutodocError(
                f"{model}: a budget for latency or memory needs a device. Give --hardware, or device under budgets."
            )
        baseline = flags["baseline"] or (own.baseline and model.parent / own.baseline)
        if budgets.max_growth is not None and not baseline:
            raise AutodocError(
                f"{model}: a budget for growth needs a report to grow from. Give --baseline, or baseline under budgets."
            )
        report = shared.analyse(model, flags | {"hardware": (budgets.device or "cpu",)}, (out_md,)).report
        return Verdict(
            path=str(model), outcomes=judge(report, budgets, Report.load(baseline) if baseline else None, fail_on)
        )
    except OutputClash:
        raise
    except AutodocError as error:
        return Verdict(path=str(model), error=str(error))
