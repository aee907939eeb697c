"""The URL that a workflow installs this package from. It is on no package index, so its bare name will not do."""

import json
import re
from importlib import metadata

from autodoc_gen.errors import AutodocError

_URL = re.compile(r"(git\+)?(https?|ssh|git)://[\w.~:/@%+=#?&-]+|(git\+)?file:///[\w.~:/@%+-]+")
_SCP_STYLE = re.compile(r"^git@([\w.-]+):")
_CREDENTIALS = re.compile(r"(?<=://)(?!git@)[^/@]*@")
_ARCHIVE = re.compile(r"\.(whl|tar\.gz|zip)([?#].*)?$")


def install_url(given: str | None) -> str | None:
    """What the user gave, else the remote git URL that this copy came from, else None."""
    url = _installed_from() if given is None else given.strip()
    if url is None:
        return None
    url = _SCP_STYLE.sub(r"ssh://git@\1/", url)
    url = _CREDENTIALS.sub("", url)  # a token must not be committed with the workflow
    if not _URL.fullmatch(url):
        raise AutodocError(
            "--from needs the URL of a git repository or a wheel, such as https://github.com/OWNER/REPO."
        )
    pip_takes_it = url.startswith("git+") or _ARCHIVE.search(url)
    return url if pip_takes_it else f"git+{url}"


def _installed_from() -> str | None:
    origin = json.loads(metadata.distribution("onnx-autodoc").read_text("direct_url.json") or "{}")
    source = origin.get("vcs_info", {})
    if source.get("vcs") != "git" or origin["url"].startswith("file:"):
        return None
    return f"git+{origin['url']}@{source['commit_id']}"
