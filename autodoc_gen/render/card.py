"""The sections of a card that say what a model is, where it comes from and what it costs."""

import re
from typing import Any

from markupsafe import Markup

from autodoc_gen.config.sample_setup import is_data_set
from autodoc_gen.config.sidecar import REVIEW_KEYS, Sidecar
from autodoc_gen.errors import some
from autodoc_gen.render.answers.wording import task_sentence
from autodoc_gen.render.hardware.measurements import runtime_text
from autodoc_gen.render.hardware.serving import speed_tile
from autodoc_gen.render.licences import licence_name
from autodoc_gen.render.markup.table import table
from autodoc_gen.render.markup.text import sanitised
from autodoc_gen.render.operators import blocks_table
from autodoc_gen.render.section import Content, SectionInput
from autodoc_gen.render.usage.ports import input_shapes
from autodoc_gen.report import units
from autodoc_gen.report.hardware import is_deployable, latest
from autodoc_gen.report.inventory import RiskSignal
from autodoc_gen.report.metrics import Metric
from autodoc_gen.report.privacy import redact
from autodoc_gen.report.report import Report, absent_weights_notice
from autodoc_gen.report.risk_kinds import KINDS
from autodoc_gen.report.tiles import Tile, cost_tiles
from autodoc_gen.report.units import capitalised, figure_text, precision_name

_SHOWN_IN_INTRO = {"title", "description", "license", "tags"}
_SHOWN_IN_SECTIONS = {"task", "owner", "metrics", "class_names", "ports", "download", "publish_readme"}
_SHOWN_IN_SECTIONS |= {"examples", "preprocess", "postprocess", *REVIEW_KEYS}
_OF_THE_DATA = {"sample_columns", "sample_labels", "slices"}
ARCHITECTURES = {
    "cnn": "CNN",
    "transformer": "Transformer",
    "rnn": "RNN",
    "mlp": "MLP",
    "hybrid": "Hybrid",
    "tree_ensemble": "Tree ensemble",
    "other": "Other",
}


def _what_it_is_for(given: SectionInput) -> str | None:
    if given.omits_description:
        return None
    return given.info.sidecar.description or task_sentence(given.answers)


def architecture_name(kind: str | None) -> str:
    """The name of a kind of network. Empty for "other", which tells a reader nothing."""
    return ARCHITECTURES[kind] if kind and kind != "other" else ""


def intro(given: SectionInput) -> Content:
    """What the model is, in a sentence and a few chips."""
    report = given.report
    sidecar = given.info.sidecar
    chips = [sidecar.task or "", *sidecar.tags, architecture_name(report.architecture_type)]
    if report.precision:
        chips.append(precision_name(report.precision))
    if sidecar.license:
        chips.append(licence_name(sidecar.license))
    warning = capitalised(sidecar.status) if sidecar.status and is_retired(sidecar.status) else None
    if sidecar.status and not warning:
        chips.append(sidecar.status)

    distinct = {re.sub(r"[ _]", "-", chip.lower()): chip for chip in chips if chip}
    return Content({"description": _what_it_is_for(given), "chips": list(distinct.values()), "warning": warning})


def standing(given: SectionInput) -> Content | None:
    """How good the model is, in one figure."""
    metrics = given.info.metrics(given.report.evaluation)
    if not metrics:
        return None
    return Content({"tile": _quality(metrics[0]), "is_measured": metrics[0].source == "measured"})


def network(given: SectionInput) -> Content:
    """Opens the costs with what kind of network it is, unless the card has had to lead with that."""
    return Content({"sentence": given.report.description if _what_it_is_for(given) else None})


def figures(given: SectionInput) -> Content:
    """The headline costs, with the input shapes that they hold for."""
    return Content({"tiles": card_tiles(given.report), "shapes": input_shapes(given.report)})


def shapes(given: SectionInput) -> Content:
    """The input shapes that a page's figures hold for, and a warning if those are lower bounds."""
    return Content({"shapes": input_shapes(given.report)})


def notices(given: SectionInput) -> Content | None:
    """What went wrong without stopping the analysis."""
    report = given.report
    said_by_a_signal = absent_weights_notice(report.metadata.absent_files)
    shown = [notice for notice in report.notices if notice != said_by_a_signal]
    shown += given.info.background.notices
    return Content({"notices": shown}) if shown else None


def purpose(given: SectionInput) -> Content | None:
    """What a reviewer asks for, in its author's words."""
    sidecar = given.info.sidecar
    texts = {
        "Intended use": sidecar.intended_use,
        "Limitations": sidecar.limitations,
        "Training data": sidecar.training_data,
    }
    statements = [
        (label, _paragraphs(text)) for label, text in texts.items() if text and text not in given.omitted_statements
    ]
    return Content({"statements": statements}) if statements else None


def _paragraphs(text: str) -> list[str]:
    """Each point of a list is one, too."""
    pieces = (" ".join(piece.split()) for piece in re.split(r"\n\s*\n|\n(?=\s*[-*] )", text))
    return [re.sub(r"^[-*] ", "• ", piece) for piece in pieces if piece]


def is_retired(status: str) -> bool:
    return bool(re.match(r"deprecated|retired|archived|obsolete|superseded|withdrawn", status, re.IGNORECASE))


def signals(given: SectionInput) -> Content | None:
    """The risk signals that are worth reading."""
    shown = [signal for signal in given.report.risk_signals if not _is_routine(signal)]
    return Content({"signals": shown, "node_link": given.node_link}) if shown else None


def _is_routine(signal: RiskSignal) -> bool:
    return KINDS[signal.id].is_routine


def summary(given: SectionInput) -> Content | None:
    """The LLM's summary."""
    return Content() if given.report.llm_summary else None


def about(given: SectionInput) -> Content | None:
    """The author's own Markdown, as trusted as any other page of theirs."""
    prose = given.info.prose
    return Content({"prose": Markup(prose)}) if prose else None


def architecture(given: SectionInput) -> Content | None:
    """The overview diagram, and the kinds of block."""
    diagram = given.artwork.drawings.overview if given.artwork else None
    blocks = blocks_table(given.report)
    if not diagram and not blocks.rows:
        return None
    return Content({"diagram": diagram, "blocks": blocks}, [diagram] if diagram else [])


def details(given: SectionInput) -> Content:
    """The file's metadata, the settings in its sidecar, and the routine signals."""
    metadata = table(["Property", "Value"], [("File", given.info.path), *metadata_rows(given.report)])
    settings = table(["Sidecar setting", "Value"], _setting_rows(given.info.sidecar))
    context = {
        "metadata": metadata,
        "settings": settings,
        "signals": list(filter(_is_routine, given.report.risk_signals)),
        "node_link": given.node_link,
    }
    return Content(context)


def _setting_rows(sidecar: Sidecar) -> list[tuple[str, str]]:
    """The settings that the author gave, without their local paths."""
    settings = sidecar.model_dump(exclude_defaults=True, exclude=_SHOWN_IN_INTRO | _SHOWN_IN_SECTIONS | _OF_THE_DATA)
    if is_data_set(sidecar.samples):
        del settings["samples"]
    if "input_shapes" in settings:
        settings["input_shapes"] = {name: units.shape(shape) for name, shape in sidecar.input_shapes.items()}
    for key in ("inputs", "samples", "variant_of"):
        if key in settings:
            settings[key] = redact(settings[key]).replace("\\", "/").rpartition("/")[2]
    if "source" in settings:
        settings["source"] = redact(settings["source"])
    settings.get("budgets", {}).pop("baseline", None)
    return [(key, _setting_text(value)) for key, value in settings.items()]


def _setting_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_setting_text(item)}" for key, item in value.items())
    if isinstance(value, tuple):
        return some(value, 12)
    return f"{value:,}" if isinstance(value, int) else str(value)


def _weight_sizes(report: Report) -> str:
    by_type = report.memory_estimates.weight_bytes_by_type
    stored = ", ".join(f"{units.size(size)} of {dtype}" for dtype, size in by_type.items())
    if report.param_counts.complete:
        return stored
    return f"at least {stored}" if stored else units.UNKNOWN


def metadata_rows(report: Report) -> list[tuple[str, str]]:
    """Facts about the file as names and values, without the empty ones."""
    metadata = report.metadata
    graph = report.graph_summary
    size = units.size(metadata.file_bytes)
    if metadata.external_bytes:
        size += f", and {units.size(metadata.external_bytes)} of external data"
    scheme = report.quantization.scheme
    quantized_share = units.percent(report.quantization.quantized_weight_share)
    trees = graph.trees
    params = report.param_counts
    withheld = metadata.withheld_properties
    facts = [
        ("File size", size),
        ("Weights", _weight_sizes(report)),
        ("Quantization", "" if scheme == "none" else f"{scheme}, for {quantized_share} of the weights"),
        ("Producer", f"{metadata.producer_name} {metadata.producer_version}".strip()),
        ("Opsets", ", ".join(f"{domain} {version}" for domain, version in metadata.opsets.items())),
        ("IR version", str(metadata.ir_version)),
        ("Graph", f"{units.plural(graph.num_nodes, 'node')}, {units.plural(graph.num_initializers, 'initializer')}"),
        ("Trees", f"{trees.trees:,} with {trees.nodes:,} nodes, up to {trees.max_depth} deep" if trees else ""),
        ("Trainable parameters", figure_text(params.trainable, "{:,}".format, params.complete, "at least ")),
        ("Doc string", metadata.doc_string),
        *metadata.properties.items(),
        ("Metadata not shown", some(withheld, 40) if withheld else ""),
    ]
    return [(name, value) for name, value in facts if value]


def card_tiles(report: Report) -> list[Tile]:
    """Latency is left out where no device runs the model."""
    costs = {tile.label: tile for tile in cost_tiles(report)}
    flops = costs.pop("FLOPs")
    if report.flop_counts.total:
        costs["MACs"] = costs["MACs"]._replace(note=f"a call; {flops.value} FLOPs")
    if report.memory_estimates.deployed_activation_bytes is not None:  # the operators page has the peak as written
        costs["Peak activations"] = costs["Peak activations"]._replace(note="as deployed")
    speed = _measured(report) or speed_tile(report) or _estimated(report)
    tiles = [*costs.values(), speed]
    return [tile for tile in tiles if tile]


def _quality(metric: Metric) -> Tile:
    data = metric.dataset or (units.plural(metric.samples, "sample") if metric.samples else None)
    return Tile(capitalised(metric.label), metric.text, f"{metric.source} on {data}" if data else metric.source)


def _measured(report: Report) -> Tile | None:
    for each in latest(report.measurements):
        if each.input_shapes == report.assumptions.input_shapes:
            return Tile("Latency", units.duration(each.median_ms), f"measured on {each.label} ({runtime_text(each)})")
    return None


def _estimated(report: Report) -> Tile | None:
    for each in report.hardware_comparison:
        if is_deployable(each):
            value = units.figure_text(each.estimated_latency_ms, units.duration, each.complete, "at least ")
            return Tile("Latency", value, f"estimated on {units.short_device_name(each.device_name)}")
    return None


def origin(given: SectionInput) -> Content | None:
    """Whose the model is, what it was made from, and for which languages."""
    background = given.info.background
    owner = given.info.sidecar.owner
    lists = {
        "Owner": [owner] if owner else [],
        "Base model": background.base_models,
        "Data sets": background.datasets,
        "Languages": background.languages,
    }
    facts = {label: some(names, 12) for label, names in lists.items() if names}
    return Content({"facts": facts}) if facts else None


def readme(given: SectionInput) -> Content | None:
    """The README of the model's folder, which is a stranger's text."""
    text = given.info.background.readme
    return Content({"readme": sanitised(text)}) if text else None
