"""Finds the author's local paths in a model's text, so that reports can leave them out."""

import re

_LOCAL_PATH = re.compile(
    r"""(?:(?<![\w/.:~-])(?:file://)?(?:/(?:home|Users|root|mnt|media|tmp|var|opt|usr|srv|data\d*|scratch|work\w*|content|kaggle|private|nfs|Volumes)|~)/
        |(?<!\w)[A-Za-z]:(?:\\|/(?!/))
        |(?<![\w\\])\\\\\w[\w.-]*\\)
        [^\s"'<>|,;()]+""",
    re.VERBOSE,
)


def has_local_path(text: str) -> bool:
    """Whether a text holds a path on someone's machine."""
    return bool(_LOCAL_PATH.search(text))


def redact(text: str) -> str:
    """The text with each local path replaced by a mark."""
    return _LOCAL_PATH.sub("(local path)", text)
