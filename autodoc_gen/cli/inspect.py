"""`onnx-autodoc inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autodoc_gen.cli import shared
from autodoc_gen.errors import AutodocError

if TYPE_CHECKING:
    from autodoc_gen.pipeline.analysis import Analysis
    from autodoc_gen.report.report import Report


@click.command()
@click.argument("model", type=shared.MODEL, required=False)
@click.option("--out-json", type=shared.FILE, help="Write the report as JSON.")
@click.option("--out-md", type=shared.FILE, help="Write a model card in Markdown.")
@click.option("--out-html", type=shared.FILE, help="Write the card as one self-contained page.")
@click.option("--with-plots", is_flag=True, help="Add the charts and the diagram to those two.")
@click.option("--llm-summary", is_flag=True, help="Send a digest of the report to an LLM, for a summary.")
@click.option("--llm-model", metavar="NAME", help="The LLM to ask.")
@click.option("--llm-base-url", metavar="URL", help="An OpenAI-compatible server, such as a local one.")
@click.option("--quiet", "-q", is_flag=True, help="Print no summary.")
@click.option("--list-hardware", is_flag=True, help="List the devices, by family.")
@shared.hardware_flags
@shared.threshold_flags
@shared.model_flags
def inspect(model: Path | None, out_json: Path | None, quiet: bool, list_hardware: bool, **flags: Any) -> None:
    """Summarise a model: its structure, costs, risks and speed."""
    if list_hardware:
        from autodoc_gen.devices.table import all_devices
        from autodoc_gen.render.console.report import print_devices

        print_devices(all_devices(shared.site_settings(flags["config_file"]).devices).values())
        return
    if model is None:
        raise click.UsageError("Missing argument 'MODEL'.")
    cards = (flags["out_md"], flags["out_html"])
    if flags["with_plots"] and not any(cards):
        raise AutodocError("--with-plots adds to a card. Give --out-md or --out-html too.")
    if (flags["llm_model"] or flags["llm_base_url"]) and not flags["llm_summary"]:
        raise AutodocError("nothing is sent to an LLM unless it is asked for. Give --llm-summary too.")
    analysis = shared.analyse(model, flags, (out_json, *cards))
    report = _summarised(analysis, flags) if flags["llm_summary"] else analysis.report
    if out_json:
        shared.write(out_json, report.to_json())
    if any(cards):
        _write_cards(model, analysis, report, flags)
    if not quiet:
        from autodoc_gen.render.console.report import print_report

        print_report(report)


def _summarised(analysis: "Analysis", flags: dict[str, Any]) -> "Report":
    from autodoc_gen.config.settings import Llm
    from autodoc_gen.config.values import validated
    from autodoc_gen.llm.digest import digest
    from autodoc_gen.llm.writer import NoSummary, Writer

    given = {name: flags[f"llm_{name}"] for name in ("model", "base_url") if flags[f"llm_{name}"]}
    writer = Writer(validated(Llm, dict(shared.site_settings(flags["config_file"]).llm or Llm()) | given))
    facts = digest(analysis.report)
    shared.log.debug("The digest: %s", facts)
    try:
        return analysis.report.model_copy(update={"llm_summary": writer.checked(writer.reply(facts), facts)})
    except NoSummary as reason:
        analysis.notices.append(f"No summary: {reason}.")
        return analysis.report.model_copy(update={"notices": analysis.notices})


def _write_cards(model: Path, analysis: "Analysis", report: "Report", flags: dict[str, Any]) -> None:
    from autodoc_gen.catalog.discover import title_of
    from autodoc_gen.config.sidecar import Sidecar, read_prose, read_sidecar
    from autodoc_gen.pipeline.page_data import for_card
    from autodoc_gen.render.pages.shareable import SharedCard
    from autodoc_gen.render.site import Listing

    sidecar, prose = (Sidecar(), "") if flags["no_sidecar"] else (read_sidecar(model), read_prose(model))
    # Inside a clone from the hub, the folder that names the model is no part of the path given.
    title = sidecar.title or title_of(model.absolute() if model.absolute().parent.name == "onnx" else model)
    listing = Listing(path=model.name, slug="", title=title, sidecar=sidecar, prose=prose)
    templates = shared.site_settings(flags["config_file"]).templates_dir
    shared_card = SharedCard(report, listing, for_card(analysis) if flags["with_plots"] else None, templates)
    if card := flags["out_md"]:
        folder = f"{card.stem}_plots"
        shared.write(card, shared_card.markdown(folder))
        for figure in shared_card.figures:
            shared.write(card.parent / folder / figure.file_name, figure.svg)
    if page := flags["out_html"]:
        shared.write(page, shared_card.html())
