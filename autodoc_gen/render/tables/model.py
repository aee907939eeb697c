"""The headline figures and the tables of a model's card."""

import re
from collections.abc import Callable
from typing import NamedTuple

from autodoc_gen.render.markup.table import Cell, Table, code, figure_text, number, share, table
from autodoc_gen.render.tables.totals import by_block, by_operator
from autodoc_gen.report import units
from autodoc_gen.report.inventory import Port
from autodoc_gen.report.report import Report

Link = Callable[[str], str]

ARCHITECTURES = {
    "cnn": "CNN",
    "transformer": "Transformer",
    "rnn": "RNN",
    "mlp": "MLP",
    "hybrid": "Hybrid",
    "tree_ensemble": "Tree ensemble",
    "other": "Other",
}


class Tile(NamedTuple):
    label: str
    value: str
    note: str


def no_link(_: str) -> str:
    return ""


def precision_name(precision: str | None) -> str:
    return re.sub(r"^float(?=\d)", "fp", precision).replace("bfloat", "bf") if precision else "–"


def headline(report: Report) -> list[Tile]:
    params, compute, memory = report.param_counts, report.flop_counts, report.memory_estimates

    def counted(value: int) -> str:
        return figure_text(value, units.count, compute.complete, "at least ")

    tied = params.unique != params.total
    peak = figure_text(memory.peak_activation_bytes, units.size, memory.peak_complete, "at least ")
    tiles = [
        Tile(
            "Parameters",
            units.count(params.total),
            f"{units.count(params.unique)} unique" if tied else f"{params.total:,}",
        ),
        Tile("MACs", counted(compute.macs), "multiply-adds a call"),
        Tile("FLOPs", counted(compute.total), "2 × MACs + the rest"),
        Tile(
            "Size",
            units.size(report.metadata.total_bytes),
            f"{precision_name(report.precision)} weights" if report.precision else "on disk",
        ),
        Tile("Peak activations", peak, "live at once"),
    ]
    if memory.kv_cache_bytes_per_token:
        tiles.append(Tile("KV cache", units.size(memory.kv_cache_bytes_per_token), "a token"))
    return tiles


def _grouped(ports: list[Port]) -> list[tuple[str, Port]]:
    """Numbered ports of one shape, such as a cache's, are listed once."""
    groups: dict[object, list[Port]] = {}
    for port in ports:
        stem = re.sub(r"\d+.*", "", port.name, flags=re.DOTALL)
        groups.setdefault((stem, port.dtype, str(port.shape), str(port.declared_shape)), []).append(port)
    listed = []
    for same in groups.values():
        many = len(same) > 3
        listed += [(f"{same[0].name} and {len(same) - 1} more", same[0])] if many else [(p.name, p) for p in same]
    return listed


def input_shapes(report: Report) -> list[tuple[str, str]]:
    return [(name, units.shape(port.shape)) for name, port in _grouped(report.inputs)]


def interface(report: Report) -> Table:
    rows = (
        [side, code(name), port.dtype, " × ".join(_declared(port)), units.shape(port.shape)]
        for side, ports in (("Input", report.inputs), ("Output", report.outputs))
        for name, port in _grouped(ports)
    )
    return table(["Side", "Name", "Type", "Declared shape", "Shape here"], rows)


def _declared(port: Port) -> list[str]:
    if port.declared_shape is None:
        return ["none"]
    return ["?" if dim is None else str(dim) for dim in port.declared_shape] or ["scalar"]


def _share_heading(report: Report, of: str) -> str:
    return f">Share of {'' if report.flop_counts.complete else 'counted '}{of}"


def operators(report: Report) -> Table:
    rows = (
        [
            Cell(total.label, family=total.family),
            number(total.count, lambda count: f"{count:,}"),
            number(total.params),
            number(total.macs, complete=total.complete),
            number(total.flops, complete=total.complete),
            share(total.flops if total.flops or total.complete else None, report.flop_counts.total),
        ]
        for total in by_operator(report)
    )
    return table(["Operator", ">Nodes", ">Parameters", ">MACs", ">FLOPs", _share_heading(report, "FLOPs")], rows)


def costliest(report: Report, link: Link = no_link, most: int = 8) -> Table:
    rows = (
        [
            code(row.name, link(row.name)),
            Cell(row.op_type, family=row.family),
            units.shape(row.output_shapes[0]),
            number(row.params),
            number(row.macs),
            share(row.flops, report.flop_counts.total),
        ]
        for row in sorted((row for row in report.nodes if row.flops), key=lambda row: -(row.flops or 0))[:most]
    )
    return table(["Node", "Operator", "Output", ">Parameters", ">MACs", _share_heading(report, "FLOPs")], rows)


def block_kinds(report: Report) -> Table:
    rows = (
        [
            Cell(total.label, family=total.family),
            number(total.count) if total.blocks else "",
            number(total.params),
            number(total.macs, complete=total.complete),
            share(total.macs, report.flop_counts.macs),
        ]
        for total in by_block(report)
    )
    return table(["Block", ">Count", ">Parameters", ">MACs", _share_heading(report, "MACs")], rows)


def metadata(report: Report) -> list[tuple[str, str]]:
    meta, graph = report.metadata, report.graph_summary
    beside = f", and {units.size(meta.external_bytes)} of external data" if meta.external_bytes else ""
    trees, stored = graph.trees, report.memory_estimates.weight_bytes_by_type
    quantization = report.quantization
    quantized = units.percent(quantization.quantized_weight_share)
    facts = [
        ("File size", units.size(meta.file_bytes) + beside),
        ("Weights", ", ".join(f"{units.size(size)} of {name}" for name, size in stored.items())),
        (
            "Quantization",
            "" if quantization.scheme == "none" else f"{quantization.scheme}, for {quantized} of the weights",
        ),
        ("Producer", f"{meta.producer_name} {meta.producer_version}".strip()),
        ("Opsets", ", ".join(f"{domain} {version}" for domain, version in meta.opsets.items())),
        ("IR version", str(meta.ir_version)),
        ("Graph", f"{units.plural(graph.num_nodes, 'node')}, {units.plural(graph.num_initializers, 'initializer')}"),
        ("Trees", f"{trees.trees:,} with {trees.nodes:,} nodes, up to {trees.max_depth} deep" if trees else ""),
        ("Trainable parameters", f"{report.param_counts.trainable:,}"),
        ("Doc string", meta.doc_string),
        *meta.properties.items(),
    ]
    return [(name, value) for name, value in facts if value]
