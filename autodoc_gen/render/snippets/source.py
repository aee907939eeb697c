"""What the programs in each language share: safe names, and loops over numbered inputs."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from autodoc_gen.report.calling import Feed

_NOT_PLAIN = re.compile(r"[^A-Za-z0-9_ ./:+=,()-]")
_NUMBERED = re.compile(r"(\D*)(0|[1-9][0-9]{0,5})((?:\D.*)?)", re.DOTALL)
_FEWEST_IN_LOOP = 3


class Series(NamedTuple):
    """Inputs that differ only in a number, from 0 on, such as the keys of a cache."""

    before: str
    after: str
    feed: Feed


def escaped(text: str, wide: Callable[[int], str]) -> str:
    """For the inside of a string. `wide` writes a character that four hexadecimal digits cannot."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\u{code:04x}" if code <= 0xFFFF else wide(code)

    return _NOT_PLAIN.sub(escape, text)


def arranged(feeds: list[Feed]) -> tuple[list[Feed], dict[int, list[Series]]]:
    """The inputs that are written out, and those that a loop makes, by the length of the loop."""
    alike: dict[tuple[str, str, str], dict[int, Feed]] = defaultdict(dict)
    for feed in feeds:
        if match := _NUMBERED.fullmatch(feed.name):
            alike[match[1], match[3], feed.model_dump_json(exclude={"name"})][int(match[2])] = feed
    loops = defaultdict(list)
    looped: set[str] = set()
    for (before, after, _), by_number in alike.items():
        if len(by_number) >= _FEWEST_IN_LOOP and max(by_number) == len(by_number) - 1:
            loops[len(by_number)].append(Series(before, after, by_number[0]))
            looped.update(feed.name for feed in by_number.values())
    return [feed for feed in feeds if feed.name not in looped], loops
