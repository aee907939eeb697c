"""The few figures that a card, `inspect` and a notebook open with."""

from typing import TYPE_CHECKING, NamedTuple

from autodoc_gen.report import units
from autodoc_gen.report.costs import MemoryEstimates
from autodoc_gen.report.units import figure_text, precision_name

if TYPE_CHECKING:
    from autodoc_gen.report.report import Report


class Tile(NamedTuple):
    """One headline figure."""

    label: str
    value: str
    note: str


def cost_tiles(report: "Report") -> list[Tile]:
    """What the model costs, as counted from its file."""
    params = report.param_counts
    compute = report.flop_counts
    memory = report.memory_estimates
    params_note = f"{params.total:,}" if params.unique == params.total else f"{units.count(params.unique)} unique"
    if params_note == units.count(params.total):
        params_note = "in all"
    if not params.complete:
        params_note = "not all are stored"
    size_note = f"{precision_name(report.precision)} weights" if report.precision else "on disk"
    tiles = [
        Tile("Parameters", figure_text(params.total, units.count, params.complete, "at least "), params_note),
        Tile("MACs", figure_text(compute.macs, units.count, compute.complete, "at least "), "multiply-adds a call"),
        Tile("FLOPs", figure_text(compute.total, units.count, compute.complete, "at least "), "2 × MACs + the rest"),
        Tile("Size", units.size(report.metadata.total_bytes), size_note),
        _peak_tile(memory),
    ]
    if memory.kv_cache_bytes_per_token:
        tiles.append(Tile("KV cache", units.size(memory.kv_cache_bytes_per_token), "a token"))
    return tiles


def _peak_tile(memory: MemoryEstimates) -> Tile:
    """A report that was saved without the deployed peak has only the one as written."""
    if memory.deployed_activation_bytes is None:
        written = figure_text(memory.peak_activation_bytes, units.size, memory.peak_complete, "at least ")
        return Tile("Peak activations", written, "as written")
    fused = figure_text(memory.deployed_activation_bytes, units.size, memory.peak_complete, "at least ")
    written = figure_text(memory.peak_activation_bytes, units.size, memory.peak_complete)
    note = "deployed and as written" if fused == written else f"deployed; {written} as written"
    return Tile("Peak activations", fused, note)
