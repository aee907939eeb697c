"""Checks that every figure in a summary is one of the digest's, to the precision that it is given in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_WORDS = "three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen"
_NUMBER_WORDS = {word: n for n, word in enumerate([*_WORDS.split(), "nineteen"], 3)}
_NUMBER_WORDS |= {
    word: 10 * n
    for n, word in enumerate(("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), 2)
}
_SIZES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12, "hundred": 100.0}
_PREFIXES = {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_UNITS: dict[str, tuple[str, float]] = {
    **{word: ("count", size) for word, size in _SIZES.items()},
    **{
        p + noun: ("count", size)
        for p, size in _PREFIXES.items()
        for noun in ("", "flops", "flop", "macs", "mac", "ops")
    },
    **{p + noun: ("bytes", size) for p, size in _PREFIXES.items() for noun in ("b", "ib")},
    **{
        f"{word}byte{s}": ("bytes", size)
        for word, size in (("", 1), ("kilo", 1e3), ("mega", 1e6), ("giga", 1e9))
        for s in ("", "s")
    },
    **dict.fromkeys(("%", "percent", "per cent"), ("share", 1)),
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), ("time", 1e-3)),
    **dict.fromkeys(("us", "µs", "μs", "microseconds"), ("time", 1e-6)),
    **dict.fromkeys(("s", "second", "seconds"), ("time", 1)),
    **{word + s: ("time", size) for word, size in (("minute", 60), ("hour", 3600), ("day", 86400)) for s in ("", "s")},
}
_FIGURE = re.compile(
    # Digits straight after a letter are part of a name, as in fp16 or A100.
    rf"(?:(?<![a-wyz\d.])(?<![a-z]x)(\d+(?:,\d{{3}})*(?:\.\d+)?|\.\d+)"
    rf"|\b({'|'.join(_NUMBER_WORDS)}|(?:one|two)(?= (?:per|\w+illion)))\b)"
    rf"(?:[ -]?({'|'.join(sorted([*map(re.escape, _UNITS), 'b'], key=len, reverse=True))})(?![a-z]))?"
)
_RATE_OR_PRICE = re.compile(r" ?(?:[fq]ps|dollars?|euros?|usd|(?:[a-z]+ ?)?(?:/ ?|per |a |each )s(?:ec|econd)?)\b")
_QUALITY = re.compile(r"[^.!?]*\b(accura\w+|top-?[15]|f1|perplexity|error rate|bleu)\b[^.!?]*")


class Number(NamedTuple):
    text: str
    kind: str
    value: float
    slack: float
    """Half of its last digit."""


def _figures(text: str) -> Iterator[list[Number]]:
    """Each figure with its readings: "2 B" may be bytes or billions."""
    text = " ".join(text.lower().split())
    for match in _FIGURE.finditer(text):
        digits = match[1].replace(",", "") if match[1] else str(_NUMBER_WORDS.get(match[2], 1 + (match[2] == "two")))
        step = 10.0 ** -len(digits.partition(".")[2])
        if match[3] and "." not in digits:  # "about 110 million" is rounded
            step = min(10.0 ** (len(digits) - len(digits.rstrip("0"))), max(float(digits) / 10, 1))
        readings = [("bytes", 1.0), ("count", 1e9)] if match[3] == "b" else [_UNITS.get(match[3], ("count", 1.0))]
        # The digest has neither, so its 128 tokens must not bear out "128 tokens a second" or "$128".
        if _RATE_OR_PRICE.match(text, match.end()) or text.endswith(("$", "€", "£"), 0, match.start()):
            readings = [("rate or price", 1.0)]
        yield [Number(match[0], kind, float(digits) * size, step * size / 2) for kind, size in readings]


def invented(summary: str, digest: str) -> list[str]:
    """The figures that the digest does not bear out. It holds no accuracy, so any such figure is one."""
    known = [readings[0] for readings in _figures(digest)]
    found = [
        readings[0].text
        for readings in _figures(summary)
        if not any(
            a.kind == b.kind and abs(a.value - b.value) <= 1.001 * max(a.slack, b.slack * (b.slack > 0.5))
            for a in readings
            for b in known
        )
    ]
    claims = " ".join(match[0] for match in _QUALITY.finditer(re.sub(r"(?<=\d)\.(?=\d)", "", summary.lower())))
    scores = [readings[0].text for readings in _figures(claims) if readings[0].kind == "share"]
    return list(dict.fromkeys(found or ["an accuracy"] * bool(scores)))
