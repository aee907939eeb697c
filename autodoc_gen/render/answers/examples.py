"""The section of a card that shows the author's examples with the model's answers."""

import json
import re
from typing import Any, NamedTuple

from autodoc_gen.render.answers.wording import cosine, gist, score_text
from autodoc_gen.render.section import Content, SectionInput, VariantAnswers
from autodoc_gen.report.answers import Example, InputKind, Media, label_colours, texts_of_pair

_FEWEST_BARS = 3
_MOST_BARS = 6
_LEAST_SCORE = 0.01
_SMALL_PICTURE = 96
"""Up to this side, a picture is enlarged with sharp pixels."""


class Bar(NamedTuple):
    label: str
    text: str
    length: float
    colour: str | None


class Span(NamedTuple):
    """A piece of one line of a text, perhaps marked as an entity or as the model's own words."""

    text: str
    entity: str = ""
    colour: str = ""
    is_generated: bool = False
    starts_line: bool = False


class Shown(NamedTuple):
    """A picture or a recording, with its address from the page."""

    address: str
    media: Media
    alt: str

    @property
    def is_small(self) -> bool:
        return max(self.media.size or (0,)) <= _SMALL_PICTURE


class Other(NamedTuple):
    """A variant's answer to the same input."""

    title: str
    link: str
    gist: str
    drawn: Shown | None


class ShownExample(NamedTuple):
    media: Shown | None
    texts: list[list[Span]]
    cells: list[tuple[str, str]]
    bars: list[Bar]
    sentence: str
    others: list[Other]


def examples(given: SectionInput) -> Content | None:
    """What the model answers to each of its examples, beside what its variants do."""
    answers = given.answers
    if not (answers and answers.takes and (answers.examples or answers.gap)):
        return None
    shown = [_shown(given, answers.takes, example, answers.examples) for example in answers.examples]
    return Content({"examples": shown, "gap": answers.gap, "has_media": answers.takes == "picture"})


def _shown(given: SectionInput, takes: InputKind, example: Example, every: list[Example]) -> ShownExample:
    media = example.drawn or example.media
    alt = f"{example.input}: {gist(example.output)}"
    others = (_other(given, variant, example) for variant in given.variant_answers)
    return ShownExample(
        media=Shown(given.media_address(media), media, alt) if media else None,
        texts=_texts(example, every) if takes == "text" else [],
        cells=_cells(example.input) if takes == "row" else [],
        bars=_bars(example.output),
        sentence=_sentence(example, every[0]),
        others=list(filter(None, others)),
    )


def _texts(example: Example, every: list[Example]) -> list[list[Span]]:
    text = example.input
    match example.output:
        case {"generated_text": continuation}:
            spans = [Span(text), Span(re.sub(r"\n{3,}", "\n\n", continuation).rstrip(), is_generated=True)]
        case [{"entity_group": _}, *_]:
            # The examples stand side by side, so a kind has one colour in all of them.
            colours = label_colours(entity["entity_group"] for each in every for entity in each.output)
            spans = _with_entities(text, example.output, colours)
        case _:
            return [_by_line([Span(each)]) for each in texts_of_pair(text)]
    return [_by_line(spans)]


def _with_entities(text: str, entities: list[dict[str, Any]], colours: dict[str, str]) -> list[Span]:
    spans = []
    done = 0
    for each in entities:
        kind = each["entity_group"]
        spans += [Span(text[done : each["start"]]), Span(each["word"], kind, colours[kind])]
        done = each["end"]
    return [*spans, Span(text[done:])]


def _by_line(spans: list[Span]) -> list[Span]:
    return [
        span._replace(text=line, starts_line=number > 0)
        for span in spans
        for number, line in enumerate(span.text.split("\n"))
    ]


def _cells(row: str) -> list[tuple[str, str]]:
    cells = json.loads(row)
    named = cells.items() if isinstance(cells, dict) else [("Values", row)]
    return [(name, "missing" if cell is None else str(cell)) for name, cell in named]


def _is_drawn(found: dict[str, Any]) -> bool:
    """Whether it is an object or a region, which the picture shows too."""
    return "box" in found or "share" in found


def _bars(output: Any) -> list[Bar]:
    listed = [each for each in output if "label" in each] if isinstance(output, list) else []
    colours = label_colours(each["label"] for each in listed)
    bars: list[Bar] = []
    for each in listed[:_MOST_BARS]:
        amount = each.get("share", each.get("score"))
        is_drawn = _is_drawn(each)
        length = min(max(amount or 0, 0), 1)
        if len(bars) >= _FEWEST_BARS and not is_drawn and length < _LEAST_SCORE:
            break
        bars.append(Bar(each["label"], score_text(amount), length, colours[each["label"]] if is_drawn else None))
    return bars


def _sentence(example: Example, first: Example) -> str:
    """What neither the bars nor the marks in the text say."""
    match example.output:
        case {"embedding": vector} if example is not first:
            return f"Similarity to the first text: {cosine(first.output['embedding'], vector):.2f}"
        case {"generated_text": _} | [{"entity_group": _}, *_]:
            return ""
        case [first_found, *_]:
            unlisted = len(example.output) - _MOST_BARS if _is_drawn(first_found) else 0
            return f"And {unlisted} more." if unlisted > 0 else ""
    return gist(example.output)


def _other(given: SectionInput, variant: VariantAnswers, example: Example) -> Other | None:
    same = (each for each in variant.answers.examples if (each.input, each.media) == (example.input, example.media))
    twin = next(same, None)
    if twin is None or given.links is None:
        return None
    words = gist(twin.output)
    are_embeddings = "embedding" in twin.output and "embedding" in example.output
    if are_embeddings and len(twin.output["embedding"]) == len(example.output["embedding"]):
        words = f"cosine {cosine(twin.output['embedding'], example.output['embedding']):.4f} to this one"
    drawn = Shown(given.links.file(f"../{variant.slug}/{twin.drawn.name}"), twin.drawn, words) if twin.drawn else None
    return Other(variant.title, given.links.model(variant.slug), words, drawn)
