"""Which runtimes run a model, in the terminal."""

from collections import defaultdict

from autodoc_gen.render.console.screen import Screen
from autodoc_gen.render.tables.runtimes import badges, oldest_release_sentence
from autodoc_gen.report.report import Report


def print_runtimes(screen: Screen, report: Report) -> None:
    """Print the runtimes by their verdict, and what the file needs of ONNX Runtime."""
    if not report.runtimes:
        return
    titles = defaultdict(list)
    for badge in badges(report):
        titles[badge.verdict].append(badge.title if badge.is_probed else f"{badge.title}*")
    screen.heading("Runs on")
    yes_first = sorted(titles, key=lambda verdict: (verdict != "yes", verdict == "no"))
    screen.line(
        " ".join(f"{words[0].upper()}{words[1:]}: {', '.join(titles[words])}." for words in yes_first), indent=2
    )
    screen.line(f"{oldest_release_sentence(report)} * Not checked against the real runtime.".strip(), "dim", 2)
