"""The oldest ONNX Runtime that loads a model."""

from autodoc_gen.compatibility.causes import ML_DOMAIN
from autodoc_gen.compatibility.needs import Needs
from autodoc_gen.compatibility.table import fits, read_table
from autodoc_gen.graph.io.build import opsets
from autodoc_gen.report.runtimes import OldestRelease


def oldest_release(needs: Needs) -> OldestRelease | None:
    """For a model that the newest release loads on the CPU. None if no release has its versions."""
    table = read_table("releases")
    releases = list(table["releases"])
    imported = opsets(needs.model.proto)
    wanted: dict[str, str] = {}  # by release, the first thing that needs it
    for limit, name, version in (
        ("opset", "opset", imported.get("", 0)),
        ("ir_version", "IR version", needs.model.proto.ir_version),
        ("ml_opset", f"{ML_DOMAIN} opset", imported.get(ML_DOMAIN, 0)),
    ):
        first = next((release for release in releases if table["releases"][release][limit] >= version), None)
        if first is None:
            return None
        wanted.setdefault(first, f"{name} {version}")
    for need, nodes in needs.groups.items():
        if None in need.types and need.key in table["operators"] and not nodes[0].domain:
            continue  # of a standard operator, mostly rare types came late
        for release, *row in table["operators"].get(need.key, ()):
            if fits(row, need.opset, need.types):
                types = " with ".join(dict.fromkeys(filter(None, need.types)))
                wanted.setdefault(release, f"{nodes[0].op_type} for {types}" if types else nodes[0].op_type)
                break
    oldest = max(wanted, key=releases.index)
    is_oldest_tried = oldest == releases[0]
    return OldestRelease(version=oldest, or_earlier=is_oldest_tried, reason=None if is_oldest_tried else wanted[oldest])
