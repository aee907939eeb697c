"""A model's card as a file of its own: Markdown for GitHub and the hub, or one self-contained HTML page."""

import base64
import html
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import markdown
import yaml
from markupsafe import Markup

from autodoc_gen.render.artwork import draw_card
from autodoc_gen.render.charts.kinds import Figure
from autodoc_gen.render.graph.pictures import Layout
from autodoc_gen.render.licences import hub_licence
from autodoc_gen.render.markup.templating import Embed, Flavour, render
from autodoc_gen.render.markup.text import printable
from autodoc_gen.render.model_pages import SHARED_CARD, Sections
from autodoc_gen.render.section import ASSETS, SectionInput, data_url
from autodoc_gen.report import units
from autodoc_gen.report.answers import Answers
from autodoc_gen.report.evaluation import Evaluation
from autodoc_gen.report.metrics import metric_label
from autodoc_gen.report.page_data import CardData, Signature
from autodoc_gen.report.report import Report
from autodoc_gen.sources.readme import HUB_TASKS, under_headings
from autodoc_gen.sources.source import ModelInfo

_STYLES = ("autodoc.css", "answers.css", "single-file.css")
_IMAGE = re.compile(r"""<img\s(?:[^>"']|"[^"]*"|'[^']*')*>""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")


class PictureFile(NamedTuple):
    mime_type: str
    data: bytes


FindPicture = Callable[[str], PictureFile | None]
"""From a picture's address in the author's prose to its content, if that can be had."""


class SharedCard:
    """The sections of a site's card, outside a site. It has charts and a diagram only if `card_data` is given."""

    def __init__(
        self,
        report: Report,
        info: ModelInfo,
        signature: Signature,
        answers: Answers,
        card_data: CardData | None,
        templates: Path | None,
    ) -> None:
        self._report = report
        self._info = info
        self._templates = templates
        artwork = None
        if card_data:
            with Layout() as layout:
                artwork = draw_card(card_data, layout)
        self._given = SectionInput(report, info, artwork, signature=signature, answers=answers)
        self._sections = Sections(SHARED_CARD, self._given)

    @property
    def license(self) -> str | None:
        """The model's licence, as its author wrote it."""
        return self._info.sidecar.license

    @property
    def figures(self) -> list[Figure]:
        """The files that the Markdown card links to."""
        return self._sections.figures

    def markdown(self, folder: str, authors_text: str, leave_out: Collection[str]) -> str:
        """The card for a file that also holds `authors_text`. The caller puts the figures into `folder`, beside it."""
        description = self._info.sidecar.description or ""
        is_said = description.removesuffix("…") in " ".join(authors_text.split())
        names = [name for name in SHARED_CARD if name not in leave_out]
        stated = under_headings(authors_text).values()
        given = replace(self._given, omits_description=is_said, omitted_statements=stated, media_folder=folder)
        sections = Sections(names, given)
        has_title = bool(re.search(r"^# ", authors_text, re.MULTILINE))
        return self._body(sections, "markdown", lambda figure: quote(f"{folder}/{figure.file_name}"), has_title)

    def front_matter(self) -> dict[str, str]:
        """The YAML lines of each key that the hub reads."""
        return {key: yaml.safe_dump({key: value}, allow_unicode=True) for key, value in self._hub_keys().items()}

    def html(self, find_picture: FindPicture) -> str:
        """The card as one page that holds its own style and figures."""
        body = markdown.markdown(self._body(self._sections, "html", _data_url), extensions=["tables", "fenced_code"])
        body = _IMAGE.sub(lambda tag: _self_contained(tag[0], find_picture), body)
        style = "".join((ASSETS / name).read_text(encoding="utf-8") for name in _STYLES)
        title = self._info.title
        return render("card.html.j2", "html", self._templates, title=title, style=Markup(style), body=Markup(body))

    def _body(self, sections: Sections, flavour: Flavour, embed: Embed, has_title: bool = False) -> str:
        text = render(
            "card_file.md.j2",
            flavour,
            self._templates,
            report=self._report,
            model=self._info,
            sections=sections.text(flavour, self._templates, embed),
            has_title=has_title,
        )
        return re.sub(r"\n{3,}", "\n\n", text)

    def _hub_keys(self) -> dict[str, Any]:
        sidecar = self._info.sidecar
        tags = ["onnx", self._report.architecture_type]
        if self._report.quantization.is_quantized:
            tags.append("quantized")
        tags += sidecar.tags
        front_matter: dict[str, Any] = {"library_name": "onnx"}
        if sidecar.license:
            front_matter |= hub_licence(sidecar.license)
        if sidecar.task in HUB_TASKS:
            front_matter["pipeline_tag"] = sidecar.task
        background = self._info.background
        lists = {
            "language": background.languages,
            "datasets": background.datasets,
            "base_model": background.base_models,
        }
        front_matter |= {key: list(names) for key, names in lists.items() if names}
        front_matter["tags"] = list(dict.fromkeys(map(_hub_tag, tags)))
        evaluation = self._report.evaluation
        if evaluation and evaluation.metrics and sidecar.task:  # the hub refuses a result without a task
            front_matter["model-index"] = [{"name": self._info.title, "results": [_result(sidecar.task, evaluation)]}]
        return front_matter


def _self_contained(tag: str, find_picture: FindPicture) -> str:
    """An `img` tag that holds its picture. The page loads nothing, so one that cannot be had gives way to its text."""
    written = {name.lower(): value for name, value in _ATTRIBUTE.findall(tag)}
    address, text = (html.unescape(written.get(name, "").strip("\"'")) for name in ("src", "alt"))
    if address.startswith("data:"):
        return tag
    picture = find_picture(address)
    if picture is None:
        return html.escape(text)
    written["src"] = f'"{data_url(picture.mime_type, base64.b64encode(picture.data).decode())}"'
    written.pop("srcset", None)
    return f"<img {' '.join(f'{name}={value}' for name, value in written.items())}>"


def _result(task: str, evaluation: Evaluation) -> dict[str, Any]:
    dataset = {"type": "private", "name": f"{units.plural(evaluation.metrics[0].samples, 'sample')} of its author's"}
    metrics = [
        {"type": each.name, "name": metric_label(each.name), "value": float(f"{each.value:.6g}")}
        for each in evaluation.metrics
    ]
    return {"task": {"type": _hub_tag(task)}, "dataset": dataset, "metrics": metrics}


def _hub_tag(text: str) -> str:
    return re.sub(r"[^\w.:+ -]+", "-", printable(text))


def _data_url(figure: Figure) -> str:
    return data_url("image/svg+xml", base64.b64encode(figure.svg.encode()).decode())
