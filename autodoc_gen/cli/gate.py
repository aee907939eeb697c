"""Holds a report to its budgets and to a risk severity."""

from collections.abc import Callable, Iterator

from autodoc_gen.config.budgets import Budgets
from autodoc_gen.report import units
from autodoc_gen.report.report import Report
from autodoc_gen.report.structure import SEVERITIES, Severity
from autodoc_gen.report.verdict import Outcome


def judge(report: Report, budgets: Budgets, baseline: Report | None, fail_on: Severity) -> list[Outcome]:
    estimate, counted = report.hardware_estimates, report.flop_counts.complete
    sizes = _sizes(report)
    limits = [
        ("Parameters", sizes["Parameters"], budgets.max_params, units.count, True),
        ("MACs", sizes["MACs"], budgets.max_macs, units.count, counted),
        ("File size", sizes["File size"], budgets.max_file_size, units.size, True),
        (f"Memory on {estimate.device}", 1e9 * estimate.vram_required_gb, budgets.max_vram, units.size, counted),
        (f"Latency on {estimate.device}", estimate.estimated_latency_ms, budgets.max_latency, units.duration, counted),
    ]
    outcomes = [
        _within(name, value, limit, write, whole) for name, value, limit, write, whole in limits if limit is not None
    ]
    if (budgets.max_latency or budgets.max_vram) and estimate.fits_in_vram is False:
        outcomes.append(Outcome(check=f"Fit on {estimate.device}", passed=False, text="it does not fit"))
    if baseline:
        outcomes += _growth(report, baseline, budgets.max_growth or 0)
    grave = [signal for signal in report.risk_signals if SEVERITIES.index(signal.severity) >= SEVERITIES.index(fail_on)]
    return outcomes + [
        Outcome(check=f"{s.severity.capitalize()} {s.id}", passed=False, text=s.description) for s in grave
    ]


def _sizes(report: Report) -> dict[str, int]:
    return {
        "Parameters": report.param_counts.total,
        "MACs": report.flop_counts.macs,
        "File size": report.metadata.total_bytes,
    }


def _within(name: str, value: float, limit: float, write: Callable[[float], str], whole: bool) -> Outcome:
    """A lower bound can break a budget, but cannot be shown to keep it."""
    found, allowed = (
        (write(value), write(limit)) if write(value) != write(limit) else (f"{value:,.10g}", f"{limit:,.10g}")
    )
    if not whole and value <= limit:
        text = f"at least {found}; part of the model is not counted, so the budget of {allowed} cannot be confirmed"
        return Outcome(check=name, passed=False, text=text)
    verb = "is within" if value <= limit else "is over"
    return Outcome(
        check=name, passed=value <= limit, text=f"{'at least ' * (not whole)}{found} {verb} the budget of {allowed}"
    )


def _growth(report: Report, baseline: Report, most: float) -> Iterator[Outcome]:
    shapes = [list(each.assumptions.input_shapes.values()) for each in (report, baseline)]
    comparable = shapes[0] == shapes[1] and report.flop_counts.complete and baseline.flop_counts.complete
    for (name, now), before in zip(_sizes(report).items(), _sizes(baseline).values(), strict=True):
        if name == "MACs" and not comparable:
            text = "cannot be compared: the baseline has other input shapes, or a count is incomplete"
            yield Outcome(check="Growth in MACs", passed=False, text=text)
            continue
        write = units.size if name == "File size" else units.count
        change = f"{now / before - 1:+.1%}" if before else "from nothing"
        text = f"{write(before)} → {write(now)} ({change}); {most:.1%} is allowed"
        yield Outcome(
            check=f"Growth in {name.lower().replace('macs', 'MACs')}",
            passed=now - before <= before * most + 1e-6,
            text=text,
        )
