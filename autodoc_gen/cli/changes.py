"""Says what has happened to a model since a git ref."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from autodoc_gen.cli.gate import growth_text
from autodoc_gen.cli.history import History, usable_sidecar
from autodoc_gen.cli.opening import analyse
from autodoc_gen.errors import AutodocError, some
from autodoc_gen.evaluation.compare.revisions import interface_changes, operator_changes
from autodoc_gen.graph.io.load import load
from autodoc_gen.report import units
from autodoc_gen.report.report import Report
from autodoc_gen.report.verdict import Change

_MOST_INTERFACE_CHANGES = 8


def change_of(model: Path, history: History) -> Change | None:
    """What its files say, which is known even of a model that cannot be read. None if they are as they were."""
    if model not in history.earlier:
        why = history.untracked(model)
        return Change(path=str(model), kind="added", details=[f"It has no earlier state, since {why}."] if why else [])
    old_path = os.path.relpath(history.earlier[model]) if history.is_renamed(model) else None
    if files := history.changed_files(model):
        return Change(path=str(model), kind="changed", old_path=old_path, files=files)
    return Change(path=str(model), kind="renamed", old_path=old_path) if old_path else None


def with_details(
    change: Change, report: Report, history: History, flags: Mapping[str, Any]
) -> tuple[Change, Report | None]:
    """The change with its figures, and the earlier report, if there is one to hold the model to."""
    before = None
    details = [_figures(report)] if change.kind == "added" else []
    if change.kind == "changed":
        before, details = _earlier_report(Path(change.path), history, flags)
    if before:
        details += list(_differences(before, report)) or ["Its costs, operators and interface are the same."]
    return change.model_copy(update={"details": [*details, *change.details]}), before


def removals(history: History) -> list[Change]:
    """One for each model that is gone."""
    return [Change(path=os.path.relpath(path), kind="removed") for path in history.removed]


def _earlier_report(model: Path, history: History, flags: Mapping[str, Any]) -> tuple[Report | None, list[str]]:
    """With a note of what was damaged then, which must not stop the change that mends it."""
    ref = history.commit.ref
    earlier = history.earlier[model]
    with history.copy_of(earlier) as copy:

        def reason(error: AutodocError) -> str:
            return str(error).removeprefix(f"{copy}: ").replace(f"{copy.parent}{os.sep}", "")

        try:
            if copy.exists():
                load(copy)
        except AutodocError as error:
            return None, [f"At {ref} it could not be read, so nothing is compared: {reason(error)}"]
        notes = []
        if not flags["no_sidecar"] and usable_sidecar(copy) is None:
            notes.append(f"At {ref} its sidecar had a mistake, so the earlier figures are without it.")
            flags = {**flags, "no_sidecar": True}
        try:
            return analyse(copy, flags, with_notices=False).report, notes
        except AutodocError as error:
            raise AutodocError(f"{os.path.relpath(earlier)} at {ref}: {reason(error)}") from error


def _figures(report: Report) -> str:
    params = _amount(report.param_counts.total, report.param_counts.complete)
    macs = _amount(report.flop_counts.macs, report.flop_counts.complete)
    return f"Parameters: {params}. MACs: {macs}. File size: {units.size(report.metadata.total_bytes)}."


def _amount(number: int, complete: bool) -> str:
    if complete:
        return units.count(number)
    return f"at least {units.count(number)}" if number else units.UNKNOWN


def _differences(before: Report, now: Report) -> Iterator[str]:
    interface = list(interface_changes(before, now))
    yield from interface[:_MOST_INTERFACE_CHANGES]
    if unlisted := interface[_MOST_INTERFACE_CHANGES:]:
        yield f"And {units.plural(len(unlisted), 'more change')} to inputs and outputs."
    old_shapes, shapes = ([units.shape(port.shape) for port in each.inputs] for each in (before, now))
    if old_shapes != shapes:
        yield f"Costed at: {some(old_shapes, 3)} → {some(shapes, 3)}."

    params = [(each.param_counts.total, each.param_counts.complete) for each in (before, now)]
    macs = [(each.flop_counts.macs, each.flop_counts.complete) for each in (before, now)]
    for name, (old, new) in (("Parameters", params), ("MACs", macs)):
        if old != new:
            are_complete = old[1] and new[1]
            text = growth_text(old[0], new[0], units.count) if are_complete else f"{_amount(*old)} → {_amount(*new)}"
            yield f"{name}: {text}."
    if before.metadata.total_bytes != now.metadata.total_bytes:
        yield f"File size: {growth_text(before.metadata.total_bytes, now.metadata.total_bytes, units.size)}."

    if before.precision != now.precision:
        yield f"Precision: {before.precision} → {now.precision}."
    old_opset, opset = (each.metadata.opsets.get("ai.onnx", "none") for each in (before, now))
    if old_opset != opset:
        yield f"Opset: {old_opset} → {opset}."
    if operators := operator_changes(before, now):
        yield f"Operators: {some(f'{name} {old} → {new}' for name, (old, new) in operators.items())}."
    verdicts = {support.id: support.verdict for support in before.runtimes}
    for support in now.runtimes:
        if verdicts[support.id] != support.verdict:
            yield f"Runs on {support.title}: {verdicts[support.id]} → {support.verdict}."
