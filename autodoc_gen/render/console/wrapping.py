"""Fits text into the columns of a terminal."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest


def columns_of(text: str) -> int:
    """A Chinese character takes two columns, and an accent none."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text if not unicodedata.combining(each)
    )


def wrap(text: str, width: int) -> list[str]:
    """Lines that break between words, or inside a word that is wider than a whole line."""
    lines = [""]
    for word in re.findall(r" *[^ ]+ *", text):
        fits_a_line = columns_of(word.rstrip()) <= width
        if lines[-1] and not fits_a_line:
            lines.append("")
        for piece in [word] if fits_a_line else word:
            if lines[-1] and piece.strip() and columns_of(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines]


def fitted_widths(rows: Sequence[Sequence[str]], room: int, gap: int) -> list[int]:
    """Each column is as wide as its text. Where there is no room for that, the widest give way."""
    widths = [max(map(columns_of, column)) for column in zip_longest(*rows, fillvalue="")]
    excess = sum(widths) + gap * (len(widths) - 1) - room
    while excess > 0 and max(widths, default=0) > 1:
        widths[widths.index(max(widths))] -= 1
        excess -= 1
    return widths
