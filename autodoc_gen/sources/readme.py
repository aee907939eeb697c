"""Reads a README whose front matter is a model card's. Any other is someone's notes, and is not published."""

import itertools
import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from autodoc_gen.config.sidecar import DeclaredMetric
from autodoc_gen.config.text_files import parse_yaml, read_text
from autodoc_gen.config.values import validated
from autodoc_gen.errors import AutodocError
from autodoc_gen.report.credentials import without_credentials
from autodoc_gen.report.inventory import Architecture
from autodoc_gen.sources import card_region
from autodoc_gen.sources.facts import Facts, mapping, mappings, word, words

if TYPE_CHECKING:
    from markdown_it.token import Token

README = "README.md"
KEPT_README = "README.original.md"
"""Where format 1 put the author's README when a card took its place."""

_TASK_NAMES = """
    audio-classification audio-to-audio automatic-speech-recognition depth-estimation document-question-answering
    feature-extraction fill-mask image-classification image-feature-extraction image-segmentation image-text-to-text
    image-to-image image-to-text keypoint-detection mask-generation object-detection question-answering
    reinforcement-learning robotics sentence-similarity summarization tabular-classification tabular-regression
    text-classification text-generation text-ranking text-to-audio text-to-image text-to-speech
    time-series-forecasting token-classification translation video-classification visual-question-answering
    voice-activity-detection zero-shot-classification zero-shot-image-classification zero-shot-object-detection
"""
HUB_TASKS = frozenset(_TASK_NAMES.split())
"""The tasks that the Hugging Face hub takes as a card's `pipeline_tag`."""
_OTHER_NAMES = {
    "sentiment-analysis": "text-classification",
    "ner": "token-classification",
    "named-entity-recognition": "token-classification",
    "detection": "object-detection",
    "segmentation": "image-segmentation",
    "semantic-segmentation": "image-segmentation",
    "speech-recognition": "automatic-speech-recognition",
    "asr": "automatic-speech-recognition",
    "regression": "tabular-regression",
}
_OUR_TAGS = {"quantized", *get_args(Architecture)}
_NEVER_WITHHELD = {"license", "license_name", "pipeline_tag", "library_name"}
_MOST_METRICS = 24
_MOST_WIDGET_TEXTS = 4
_FEWEST_WORDS = 4
_LONGEST_PURPOSE = 240
_OPENING_CHARACTERS = 20_000
_HEADED_CHARACTERS = 100_000
_LONGEST_STATEMENT = 600
_HEADINGS = {
    "intended_use": r"intended (use|usage)|^(direct )?uses?$|^use cases",
    "limitations": r"limitation|out.of.scope|known issues|^(bias|risks)\b",
    "training_data": r"training (and evaluation )?(data|set|corpus)",
}
"""The first that fits counts: under "Intended uses & limitations", cards say what a model is for."""
_PLACEHOLDER = re.compile(r"more information needed|^(todo|tbd|n/a)\W*$", re.IGNORECASE)
_BOILERPLATE = re.compile(r"^(disclaimer|note|warning)\b|model card|more information needed", re.IGNORECASE)


def task_name(written: str) -> str:
    """As the hub would spell it: `Image Classification` is `image-classification`."""
    name = re.sub(r"[\s_]+", "-", written.strip().lower())
    return _OTHER_NAMES.get(name, name)


def read_markdown(path: Path) -> str:
    """A file that may hold a card, with marks round that. Format 1 wrote none, and kept the author's text apart."""
    text = read_text(path)
    if not card_region.is_unmarked_card(text):
        return text
    kept = path.with_name(KEPT_README)
    has_original = path.name.lower() == README.lower() and kept.is_file()
    return card_region.with_marks(text, read_text(kept) if has_original else "")


def read_readme(path: Path) -> Facts:
    """What its author wrote. Of a generated card only the front matter counts."""
    text = read_markdown(path)
    front_matter, _ = card_region.split_front_matter(text)
    if front_matter is None and text.lstrip().startswith("---\n"):
        raise AutodocError(f"{path}: its front matter does not end. Close it with a line of `---`.")
    if front_matter is None:
        return Facts()
    keys = {key.lower(): value for key, value in mapping(parse_yaml(f"---\n{front_matter}", path)).items()}
    if not _is_model_card(keys):
        return Facts()

    body = card_region.authors_body(text, path)
    generated = card_region.generated_keys(front_matter)
    generated_tags = _OUR_TAGS if "tags" in generated else set()
    tags = tuple(tag for tag in words(keys.get("tags")) if tag != "onnx" and tag not in generated_tags)
    results = [result for model in mappings(keys.get("model-index")) for result in mappings(model.get("results"))]
    tasks = [*tags, *(word(mapping(result.get("task")).get("type")) for result in results)]
    is_measured = "model-index" in generated  # and so not what its author declares
    listed = [] if is_measured else list(itertools.islice(_listed_metrics(results), _MOST_METRICS + 1))
    metrics, notices = _metrics(listed[:_MOST_METRICS], path.name)
    quotable = without_credentials(body)  # plain text lacks the backticks and the cells that give one away
    stated = under_headings(quotable)
    is_deprecated = keys.get("new_version") or "deprecated" in tags
    return Facts(
        readme=body,
        has_readme=bool(body or keys.keys() - _NEVER_WITHHELD),
        description=_purpose(quotable),
        license=_licence(keys),
        task=word(keys.get("pipeline_tag")) or next((task for task in tasks if task in HUB_TASKS), None),
        status=word(keys.get("status")) or ("deprecated" if is_deprecated else None),
        intended_use=stated.get("intended_use"),
        limitations=stated.get("limitations"),
        training_data=stated.get("training_data"),
        tags=tags,
        languages=words(keys.get("language")),
        datasets=words(keys.get("datasets")),
        base_models=words(keys.get("base_model")),
        metrics=metrics,
        has_more_metrics=len(listed) > _MOST_METRICS,
        widget=tuple(itertools.islice(_widget_texts(keys.get("widget")), _MOST_WIDGET_TEXTS)),
        readme_pooling=_pooling(body),
        notices=notices,
    )


def _widget_texts(widget: Any) -> Iterator[str]:
    """The example texts of a widget. Its pictures and recordings are addresses, which a build does not fetch."""
    for item in widget if isinstance(widget, list) else [widget]:
        keys = mapping(item) or {"text": item}
        text, pair = word(keys.get("text")), word(keys.get("text_pair"))
        if text:
            yield json.dumps([text, pair], ensure_ascii=False) if pair else text
        yield from (*words(keys.get("source_sentence")), *words(keys.get("sentences")))


def _pooling(body: str) -> str | None:
    """Repositories for Transformers.js name their pooling only in their example, as `pooling: 'cls'`."""
    named = set(re.findall(r"""pooling['"]?: ['"](mean|cls|last)""", body))
    return named.pop() if len(named) == 1 else None


def _is_model_card(keys: dict[str, Any]) -> bool:
    is_held_back = any(str(keys.get(key)).lower() in ("true", "yes") for key in ("draft", "private"))
    return not card_region.MODEL_CARD_KEYS.isdisjoint(keys) and not is_held_back


def _licence(keys: dict[str, Any]) -> str | None:
    licence = ", ".join(words(keys.get("license"))) or None
    if licence in ("other", None):
        return word(keys.get("license_name")) or licence
    return licence


def _metrics(listed: list[dict[str, Any]], file_name: str) -> tuple[tuple[DeclaredMetric, ...], tuple[str, ...]]:
    """The results of `model-index`, and notices of those that are left out."""
    metrics = []
    notices = []
    for keys in listed:
        try:
            metrics.append(validated(DeclaredMetric, keys))
        except AutodocError:
            notices.append(f"{file_name}: the result '{keys['name']}' is not one number, and is left out.")
    return tuple(metrics), tuple(notices)


def _listed_metrics(results: list[dict[str, Any]]) -> Iterator[dict[str, str | None]]:
    for result in results:
        dataset = mapping(result.get("dataset"))
        subset = [word(dataset.get("config")), word(dataset.get("split"))]
        split = ", ".join(each for each in subset if each and each != "default")
        for metric in mappings(result.get("metrics")):
            kind = word(metric.get("type"))
            label = word(metric.get("name"))
            average = word(mapping(metric.get("args")).get("average"))
            if average and average.lower() not in f"{label or kind}".lower():
                label = f"{label or kind} ({average})"
            yield {
                "name": kind or label or "result",
                "label": label,
                "value": word(metric.get("value")),
                "dataset": word(dataset.get("name")) or word(dataset.get("type")),
                "split": split or None,
            }


def _purpose(body: str) -> str | None:
    """The first paragraph of prose, which a row of badges or the lead-in to some code is not."""
    tokens = _parsed(body[:_OPENING_CHARACTERS])
    for opening, inline in itertools.pairwise(tokens):
        if opening.type == "paragraph_open" and opening.level == 0:
            text, own_words = _plain_text(inline.children or [])
            is_lead_in = text.endswith(":") and ". " not in text
            if own_words >= _FEWEST_WORDS and not is_lead_in and not _BOILERPLATE.search(text):
                return _shortened(text.replace("https://huggingface.co/", ""))
    return None


def under_headings(body: str) -> dict[str, str]:
    """The opening of the text under each of a model card's usual headings."""
    texts: dict[str, list[str]] = defaultdict(list)
    key = None
    tokens = _parsed(body[:_HEADED_CHARACTERS])
    for opening, inline in itertools.pairwise(tokens):
        text, _ = _plain_text(inline.children or [])
        if opening.type == "heading_open":
            key = next((name for name, pattern in _HEADINGS.items() if re.search(pattern, text.lower())), None)
        elif key and opening.type == "paragraph_open" and text and not _PLACEHOLDER.search(text):
            texts[key].append(f"- {text}" if opening.level else text)
    return {key: _opening(lines) for key, lines in texts.items()}


def _opening(lines: list[str]) -> str:
    """Whole paragraphs while they fit. The README itself has the rest."""
    lengths = itertools.accumulate(map(len, lines))
    kept = [line for line, length in zip(lines, lengths, strict=True) if length <= _LONGEST_STATEMENT]
    if len(kept) == len(lines):
        return "\n\n".join(lines)
    return "\n\n".join(kept or textwrap.wrap(lines[0], _LONGEST_STATEMENT)[:1]) + " …"


def _parsed(markdown: str) -> "list[Token]":
    from markdown_it import MarkdownIt  # noqa: PLC0415 - only a model with a README waits for it

    return MarkdownIt().enable("table").parse(markdown)


def _plain_text(pieces: "list[Token]") -> tuple[str, int]:
    """A paragraph's text, and how many of its words are outside links."""
    texts = []
    own_words = 0
    open_links = 0
    for piece in pieces:
        open_links += {"link_open": 1, "link_close": -1}.get(piece.type, 0)
        if piece.type in ("softbreak", "hardbreak"):
            texts.append(" ")
        elif piece.type in ("text", "code_inline"):
            texts.append(piece.content)
            if not open_links:  # Chinese and Japanese have no spaces between their words
                own_words += len(re.findall(r"[\u3040-\u9fff]{2}|\w+", piece.content))
    return " ".join("".join(texts).split()), own_words


def _shortened(text: str) -> str:
    """As many whole sentences as fit."""
    if len(text) <= _LONGEST_PURPOSE and not text.endswith(":"):
        return text
    sentences = re.match(r".{20,}(?:[.!?](?= [A-Z])|。)", text[:_LONGEST_PURPOSE])
    if sentences:
        return sentences[0]
    first_line = textwrap.wrap(text, _LONGEST_PURPOSE)[0]
    return text if first_line == text else f"{first_line}…"
