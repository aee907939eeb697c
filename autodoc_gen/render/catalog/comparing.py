"""The catalog's charts, which set its models against each other."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from autodoc_gen.render.card import ARCHITECTURES
from autodoc_gen.render.charts.kinds import Chart, Point, Scale, Scatter
from autodoc_gen.render.markup import palette
from autodoc_gen.report import units
from autodoc_gen.report.catalog import CatalogEntry, CatalogModel
from autodoc_gen.report.metrics import Metric, is_correlation, is_share
from autodoc_gen.report.units import capitalised

_MOST_CHARTS = 4
_BEST = "best trade-offs"
_OTHERS = "others"
_Scored = list[tuple[CatalogModel, Metric]]


def size_charts(models: list[CatalogModel]) -> Iterator[Chart]:
    """Parameters against compute, for the models that have both."""
    points = []
    for model in models:
        is_twin = model.variant_of or not model.latest  # a variant counts as its base does, and would only hide it
        if model.architecture_type and model.params and model.macs and not is_twin:
            name = model.title if model.complete and model.params_complete else f"{model.title} (at least)"
            points.append(Point(name, ARCHITECTURES[model.architecture_type], model.params, model.macs))
    if points:
        x = Scale("parameters", units.count, log=True)
        y = Scale("MACs a call", units.count, log=True)
        colours = dict(zip(ARCHITECTURES.values(), palette.SERIES, strict=False))
        alt = f"Parameters against MACs for {units.plural(len(points), 'model')}. The table has the figures."
        yield Chart("catalog", "Parameters against compute", alt, Scatter(points, x, y, colours))


def trade_off_charts(entries: Sequence[CatalogEntry], models: Sequence[CatalogModel]) -> list[Chart]:
    """Quality against cost, for each metric and data set that several files were judged by."""
    by_slug = {model.slug: model for model in models}
    scored: dict[tuple[str | None, ...], _Scored] = defaultdict(list)
    for entry in entries:
        for model, metric in _own_results([by_slug[slug] for slug in entry.models]):
            if model.size_bytes and not model.part:
                scored[metric.name, *_judged_on(model, metric)].append((model, metric))
    shared = sorted((each for each in scored.values() if len(each) > 1), key=len, reverse=True)
    return [_trade_off_chart(each, number) for number, each in enumerate(shared[:_MOST_CHARTS], 1)]


def _own_results(files: list[CatalogModel]) -> Iterator[tuple[CatalogModel, Metric]]:
    """The results of an entry's files. A declared one that an earlier file has too was not found on this one."""
    seen = set()
    for model in files:
        # Measured figures come last, and so take the place of declared ones of the same thing.
        metrics = {(metric.name, metric.dataset): metric for metric in model.metrics}
        measured = [metric for metric in model.metrics if metric.source == "measured"]
        for metric in metrics.values():
            if metric in measured[1:]:
                continue  # its chart would only repeat that of the leading metric
            result = (metric.name, metric.dataset, metric.value)
            if metric.source == "measured" or result not in seen:
                yield model, metric
            seen.add(result)


def _judged_on(model: CatalogModel, metric: Metric) -> tuple[str, str | None]:
    """A key that is equal for figures that can be compared. Many unrelated files are called `test.npz`."""
    if metric.source == "measured":
        return "samples", model.samples_sha256
    return ("data set", metric.dataset) if metric.dataset else ("task", model.task)


def _costs(models: list[CatalogModel]) -> tuple[list[float], Scale]:
    """Measured time where all have it from one machine, and otherwise size."""
    for machine in models[0].measured_ms:
        if all(machine in model.measured_ms for model in models):
            scale = Scale(f"latency, measured on {machine}", units.duration, log=True)
            return [model.measured_ms[machine] for model in models], scale
    return [float(model.size_bytes or 0) for model in models], Scale("size", units.size, log=True)


def _quality_scale(metric: Metric, greatest: float) -> Scale:
    if is_share(metric.name):
        return Scale(metric.label, units.percent, most=1)
    ends_at_one = is_correlation(metric.name) and greatest <= 1  # leaderboards give a correlation out of 100
    return Scale(metric.label, units.digits, most=1 if ends_at_one else math.inf)


def _trade_off_chart(scored: _Scored, number: int) -> Chart:
    metric = scored[0][1]
    costs, cost_scale = _costs([model for model, _ in scored])
    sign = 1 if metric.higher_is_better else -1
    results = [(model.title, cost, each.value) for (model, each), cost in zip(scored, costs, strict=True)]
    results.sort(key=lambda result: (result[1], -sign * result[2]))
    best = []
    others = []
    best_so_far = -math.inf
    for name, cost, value in results:
        if sign * value > best_so_far:
            best_so_far = sign * value
            best.append(Point(name, _BEST, cost, value))
        else:
            others.append(Point(name, _OTHERS, cost, value))

    sources = " and ".join(dict.fromkeys(each.source for _, each in scored))
    data = metric.dataset or (units.plural(metric.samples, "sample") if metric.samples else None)
    on = f" on {data}" if data else ", with no data set named"
    title = f"{capitalised(metric.label)}{on} ({sources}) against {cost_scale.label.partition(',')[0]}"
    alt = f"{title}. Nothing is both cheaper and better than: {', '.join(point.name for point in best)}."
    quality = _quality_scale(metric, max(each.value for _, each in scored))
    colours = {_BEST: palette.SERIES[0], _OTHERS: palette.SERIES[1]}
    return Chart(f"trade-off-{number}", title, alt, Scatter(best + others, cost_scale, quality, colours))
