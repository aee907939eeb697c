"""Keeps what a terminal would act on out of text that is printed. A file's name can hold anything."""

import re

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def inert_line(text: str) -> str:
    """One line, with a space or a mark in place of each control character."""
    return _CONTROLS.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def inert_lines(text: str) -> str:
    """The same for a text whose line breaks are meant."""
    return "\n".join(map(inert_line, text.split("\n")))
