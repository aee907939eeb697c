"""What pages need to know about the site that they go into, and about a model's place in it."""

from pathlib import Path
from urllib.parse import quote

from autodoc_gen.config.sidecar import Sidecar
from autodoc_gen.report.record import Record

ASSETS = Path(__file__).parent / "assets"
STYLE_SHEET, SCRIPT = "autodoc.css", "autodoc.js"

Files = dict[str, str]
"""Text by path, relative to one model's folder or to the catalog's."""


class Site(Record):
    directory_urls: bool = True
    hide_navigation: bool = False
    """True where the theme has tabs, so that the sidebar is not the only way round the site."""
    templates: Path | None = None

    def url(self, folder: str) -> str:
        """A relative link to the page of a folder. MkDocs does not rewrite links in HTML."""
        path = f"{quote(folder)}/" if folder else "./"
        return path if self.directory_urls else f"{path}index.html"


class Listing(Record):
    """A model as its author presents it."""

    path: str
    """Relative to the models folder."""
    slug: str
    title: str
    sidecar: Sidecar = Sidecar()
    prose: str = ""


def asset_links(depth: int) -> str:
    """For the end of a page that lies so many folders below the catalog, where no hook adds the assets to the site."""
    root = "../" * depth
    links = f'<link rel="stylesheet" href="{root}{STYLE_SHEET}"><script src="{root}{SCRIPT}"></script>'
    return f"\n<section data-search-exclude>{links}</section>\n"


def assets() -> Files:
    """The style sheet, and the scripts as one file."""
    names = ["core.js", "tables.js", *sorted({path.name for path in ASSETS.glob("*.js")} - {"core.js", "tables.js"})]
    return {
        STYLE_SHEET: (ASSETS / "autodoc.css").read_text(encoding="utf-8"),
        SCRIPT: "\n".join((ASSETS / name).read_text(encoding="utf-8") for name in names),
    }
