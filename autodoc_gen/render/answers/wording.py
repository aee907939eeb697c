"""A task and its answer in words, for the terminal and for cards."""

import math
from collections import Counter
from typing import Any

from autodoc_gen.errors import some
from autodoc_gen.report import units
from autodoc_gen.report.answers import Answers

_SHOWN_NUMBERS = 4
PURPOSES = {
    "image-classification": "Gives a picture its class.",
    "object-detection": "Finds the objects in a picture, and gives each a box and a class.",
    "image-segmentation": "Gives each pixel of a picture its class.",
    "text-classification": "Gives a text a class or a score.",
    "token-classification": "Tags the words of a text.",
    "feature-extraction": "Turns a text into a vector.",
    "sentence-similarity": "Turns a text into a vector, so that texts can be compared by meaning.",
    "text-generation": "Continues a text.",
    "automatic-speech-recognition": "Writes down what is said in a recording.",
    "tabular-classification": "Gives a row of a table its class.",
    "tabular-regression": "Predicts a value from a row of a table.",
}


def task_sentence(answers: Answers | None) -> str | None:
    """What a model is for, as far as its task tells. It stands in for a description that the author has not written."""
    return PURPOSES[answers.task] if answers and answers.task else None


def score_text(score: float | None) -> str:
    """A probability as a percentage. A regression head's score is none."""
    if score is None:
        return ""
    return units.percent(score) if 0 <= score <= 1 else f"{score:.3g}"


def value_text(value: Any) -> str:
    return ", ".join(map(value_text, value)) if isinstance(value, list) else f"{value:,.6g}"


def embedding_text(vector: list[float]) -> str:
    first = ", ".join(f"{number:.3f}" for number in vector[:_SHOWN_NUMBERS])
    return f"{units.plural(len(vector), 'number')}: {first}{', …' if len(vector) > _SHOWN_NUMBERS else ''}"


def cosine(first: list[float], second: list[float]) -> float:
    lengths = math.hypot(*first) * math.hypot(*second)
    return sum(a * b for a, b in zip(first, second, strict=True)) / lengths if lengths else math.nan


def gist(output: Any) -> str:
    """Any answer on one line."""
    match output:
        case {"embedding": vector}:
            return embedding_text(vector)
        case {"value": value}:
            return value_text(value)
        case {"text": text} | {"generated_text": text}:
            return str(text).strip() or "No text."
        case [{"box": _}, *_]:
            counts = Counter(each["label"] for each in output)
            return some(f"{count} × {label}" for label, count in counts.items())
        case [{"entity_group": _}, *_]:
            return some(f"{each['word']} ({each['entity_group']})" for each in output)
        case [{"share": _}, *_]:
            return some((f"{each['label']} {units.percent(each['share'])}" for each in output), 3)
        case [best, *_]:
            return f"{best['label']} {score_text(best['score'])}".strip()
    return "Nothing found."
