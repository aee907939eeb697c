"""The work that a build hands to its workers. Each job gives text files, ready for the cache."""

import functools
import json
from collections import Counter
from pathlib import Path
from typing import Any

from autodoc_gen.catalog.cache import Bundle
from autodoc_gen.catalog.site_data import for_site
from autodoc_gen.config.options import Options
from autodoc_gen.evaluation.compare.comparison import compare
from autodoc_gen.graph.io.load import load
from autodoc_gen.llm.digest import digest
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.render.charts.layout import Layout
from autodoc_gen.render.pages.catalog import catalog_pages
from autodoc_gen.render.pages.model import ModelPages
from autodoc_gen.render.site import Listing, Site
from autodoc_gen.render.variants import GroupMember, VariantGroup, histograms
from autodoc_gen.report.catalog import CatalogModel
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.report.report import LlmSummary


def external_files(file: Path) -> Bundle:
    return {"names": json.dumps(list(load(file).external))}


def analyse(file: Path, options: Options, shown_path: str) -> Bundle:
    analysis = for_site(Analysis(file, options, shown_path))
    report = analysis.report
    # Fusing and quantizing change the nodes, but not how many weights there are.
    weights = sum(layer.weight_elements for layer in report.quantization.layers) or report.param_counts.total
    structure = f"{report.architecture_type} {weights}"
    summary = {
        "figures": _figures(analysis),
        "notices": report.notices,
        "structure": structure,
        "digest": digest(report),
    }
    return {"analysis": analysis.model_dump_json(), "summary": json.dumps(summary)}


def _figures(analysis: SiteData) -> dict[str, Any]:
    """The fields of a catalog entry that come from the analysis."""
    report, hardware, latencies = analysis.report, analysis.hardware, {}
    for device in hardware.devices:
        runs = device.at(hardware.choice)
        milliseconds, _, _, bottleneck = runs[hardware.batches.index(report.assumptions.batch_size)]
        latencies[device.id] = None if bottleneck == "vram" else milliseconds
    return {
        "latency_ms": latencies,
        "architecture_type": report.architecture_type,
        "precision": report.precision,
        "params": report.param_counts.total,
        "macs": report.flop_counts.macs,
        "flops": report.flop_counts.total,
        "complete": report.flop_counts.complete,
        "size_bytes": report.metadata.total_bytes,
        "input_shapes": dict(list(report.assumptions.input_shapes.items())[:4]),
        "risks": dict(Counter(signal.severity for signal in report.risk_signals)),
    }


def family(members: list[tuple[Path, Options, Listing, str]]) -> Bundle:
    """Each member comes with its options, its listing and its analysis. The base is first."""
    base, *others = (Analysis(file, options, listing.path) for file, options, listing, _ in members)
    samples = next((analysis.options.samples for analysis in (base, *others) if analysis.options.samples), None)
    comparison = compare(base, others, samples)
    names = [None, *({layer.other_name: layer.name for layer in other.layers} for other in comparison.others)]
    relatives = []
    for (_, _, listing, analysis), base_names in zip(members, names, strict=True):
        own = histograms(SiteData.model_validate_json(analysis))
        shared = own if base_names is None else {base_names[name]: own[name] for name in own if name in base_names}
        relatives.append(GroupMember(slug=listing.slug, title=listing.title, histograms=shared))
    return {"family": VariantGroup(members=relatives, comparison=comparison).model_dump_json()}


@functools.cache
def _worker_layout() -> Layout:
    """One for all the models of this worker. Its process ends with the worker."""
    return Layout()


def pages(analysis: str, listing: Listing, site: Site, relatives: str | None, summary: LlmSummary | None) -> Bundle:
    found = VariantGroup.model_validate_json(relatives) if relatives else None
    shown = SiteData.model_validate_json(analysis)
    shown = shown.model_copy(update={"report": shown.report.model_copy(update={"llm_summary": summary})})
    return ModelPages(shown, listing, site, found, _worker_layout()).files()


def catalog(entries: list[CatalogModel], site: Site, models_folder: str, devices: dict[str, str]) -> Bundle:
    return catalog_pages(entries, site, models_folder, devices)
