"""The charts of a comparison."""

from autodoc_gen.render.charts import basic as charts
from autodoc_gen.render.markup.figure import Figure, by_name
from autodoc_gen.render.tables.comparison import labels
from autodoc_gen.report.comparison import Comparison


def comparison_charts(comparison: Comparison) -> dict[str, Figure]:
    def chart(name: str, title: str, field: str) -> Figure | None:
        series = []
        for label, other in zip(labels(comparison)[1:], comparison.others, strict=True):
            points = [
                (n, value) for n, layer in enumerate(other.layers, 1) if (value := getattr(layer, field)) is not None
            ]
            series += [charts.Series(label, *zip(*points, strict=True))] if points else []
        if not series:
            return None
        x, y = (
            charts.Scale("layer, in order", lambda n: f"{n:g}"),
            charts.Scale("SQNR in dB; higher is better", lambda v: f"{v:g}"),
        )
        alt = f"{title}: " + ", ".join(
            f"{each.label} from {min(each.y):.0f} to {max(each.y):.0f} dB" for each in series
        )
        return Figure(name, title, alt, charts.lines(series, x, y))

    return by_name(
        chart("weight-error", "Weights against the base's", "sqnr_db"),
        chart("activation-error", "Layer outputs on the samples: a drop is where loss enters", "activation_sqnr_db"),
    )
