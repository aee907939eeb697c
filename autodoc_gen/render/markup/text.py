"""Keeps text from a model, a sidecar or an LLM as text, wherever it is written."""

import html
import json
import re
from typing import Any

from markupsafe import Markup

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# What HTML, Markdown, its usual extensions or a template engine would act on. An underscore inside a word is safe.
_ACTIVE = re.compile(
    r"""[&<>"'`*\[\]{}|\\#~$^@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|([=+!])(?=\1)|(?<=www)\.|^[-+=:]|(?<=^\d)[.)](?=\s)"""
)


def printable(text: str) -> str:
    """One line, without control characters."""
    return _UNPRINTABLE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text).strip()


def escape(value: Any) -> Markup:
    """Character references read the same in HTML and in Markdown, so one escape serves both."""
    if isinstance(value, Markup):
        return value
    text = str(value)
    edges = (" " * text.startswith(" "), " " * (text.endswith(" ") and bool(text.strip())))
    return Markup(_ACTIVE.sub(lambda match: f"&#{ord(match[0])};", printable(text)).join(edges))


def code_span(text: str) -> Markup:
    """References do not work between backticks, so only a plain name is put there."""
    return Markup(f"`{text}`") if re.fullmatch(r"[\w/.:# -]+", text) else escape(text)


def front_matter_title(title: str) -> Markup:
    """A YAML string. MkDocs themes write it into the page as it is, so it is escaped as HTML too."""
    return Markup(json.dumps(html.escape(printable(title)).replace("{", "&#123;"), ensure_ascii=False))


def dot_text(text: str, most: int = 44) -> str:
    """For an HTML-like Graphviz label, in which backslashes still expand."""
    return html.escape(shorten(printable(text), most)).replace("\\", "\\\\") or " "


def shorten(text: str, most: int) -> str:
    """Names differ at their ends, so the middle goes."""
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"


def csv_cell(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def script(data: Any) -> str:
    """Data as a script, since a page opened from a file may load scripts but not fetch."""
    return "window.autodocData=" + json.dumps(data, separators=(",", ":")).replace("<", "\\u003c") + ";\n"
