"""Builds the catalog that an MkDocs configuration asks for."""

from collections.abc import Mapping
from typing import Any

from autodoc_gen.catalog.build import Catalog, build_catalog, log
from autodoc_gen.config.settings import Settings
from autodoc_gen.errors import AutodocError
from autodoc_gen.render.site import Site


def build_for(config: Mapping[str, Any], settings: Settings) -> Catalog:
    theme = config.get("theme")
    features = (theme.get("features") if isinstance(theme, Mapping) else None) or ()
    site = Site(
        directory_urls=config.get("use_directory_urls") is not False,
        hide_navigation="navigation.tabs" in features,
    )
    catalog = build_catalog(settings, site)
    if catalog.errors and settings.on_error == "fail":
        raise AutodocError("\n".join([*catalog.errors, "The build stops here because on_error is 'fail'."]))
    for error in catalog.errors:
        log.warning("%s", error)
    return catalog
