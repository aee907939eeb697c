"""The URL that a workflow installs this package from. It is on no package index, so its bare name will not do."""

import json
import re
from importlib import metadata

from autodoc_gen.errors import AutodocError
from autodoc_gen.report.privacy import bare_url

_URL = re.compile(r"(git\+)?(https?|ssh|git)://[\w.~:/@%+=#?&-]+|(git\+)?file:///[\w.~:/@%+-]+")
_SCP_STYLE = re.compile(r"^git@([\w.-]+):")
_ARCHIVE = re.compile(r"\.(whl|tar\.gz|zip)([?#].*)?$")


def install_url(given: str | None) -> str | None:
    """What the user gave, else the remote git URL that this copy came from, else None."""
    url = _installed_from() if given is None else given.strip()
    if url is None:
        return None
    url = _without_secrets(_SCP_STYLE.sub(r"ssh://git@\1/", url))  # a token must not be committed with the workflow
    if not _URL.fullmatch(url):
        raise AutodocError(
            "--from needs the URL of a git repository or a wheel, such as https://github.com/OWNER/REPO."
        )
    pip_takes_it = url.startswith("git+") or _ARCHIVE.search(url)
    return url if pip_takes_it else f"git+{url}"


def holds_secret(url: str) -> bool:
    """Whether `install_url` leaves a user, a password or a query out of this URL."""
    return _without_secrets(url) != url


def _without_secrets(url: str) -> str:
    """What pip needs stays: ssh's user `git`, and a fragment such as `#subdirectory=`."""
    bare = bare_url(url)
    if "://git@" in url:
        bare = bare.replace("://", "://git@", 1)
    fragment = re.search(r"#(subdirectory|egg|sha\d+|md5)=[^@]*$", url)
    return bare + fragment[0] if fragment else bare


def _installed_from() -> str | None:
    origin = json.loads(metadata.distribution("onnx-autodoc").read_text("direct_url.json") or "{}")
    source = origin.get("vcs_info", {})
    if source.get("vcs") != "git" or origin["url"].startswith("file:"):
        return None
    return f"git+{origin['url']}@{source['commit_id']}"
