"""One colour for each operator family, from the Okabe-Ito and Tol sets, legible on light and dark."""

from autodoc_gen.report.families import Family

FAMILY: dict[Family, str] = {
    "convolution": "#2B83C6",
    "matrix": "#D55E00",
    "attention": "#CC79A7",
    "recurrent": "#AA4499",
    "embedding": "#E69F00",
    "trees": "#3A9147",
    "normalization": "#009E73",
    "activation": "#C9B93C",
    "elementwise": "#56B4E9",
    "pooling": "#8A8F2E",
    "reduction": "#44AA99",
    "quantization": "#8877DD",
    "movement": "#7F8794",
    "view": "#9AA1AC",
    "shape": "#B4BAC3",
    "control": "#A6761D",
    "unknown": "#CC3311",
}
SERIES = ("#2B83C6", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8877DD", "#7F8794")

INK = "#252a33"
"""Text is drawn in this, and `themed` then hands its colour to the reader's theme."""
LINE = "#8a919c"

_THEME = f"<style>:root{{color:{INK}}}@media (prefers-color-scheme:dark){{:root{{color:#dfe2e8}}}}</style>"


def themed(svg: str, standalone: bool = True) -> str:
    """An SVG that follows light and dark: by its own rule as a file, or by the page's colour when inlined."""
    without_prolog = svg[svg.index("<svg") :]
    recoloured = without_prolog.replace(INK, "currentColor")
    if not standalone:
        return recoloured
    opening_tag, _, body = recoloured.partition(">")
    return f"{opening_tag}>{_THEME}{body}"
