"""`onnx-autodoc init`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--from", "url", metavar="URL", help="The git URL or wheel that the workflow installs ONNX Autodoc from.")
def init(folder: Path, url: str | None) -> None:
    """Start a catalog site, or add a catalog to an existing MkDocs site."""
    from autodoc_gen.cli.starter.origin import install_url
    from autodoc_gen.cli.starter.site import start_site

    click.echo("\n".join(start_site(folder, install_url(url))))
