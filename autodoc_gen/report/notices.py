"""The words of notices that pages must be able to tell from the rest."""

from collections.abc import Iterable

from autodoc_gen.errors import some


def absent_weights_notice(absent_files: Iterable[str]) -> str:
    """The notice of a model whose external weights are missing. A card shows a risk signal in its place."""
    return f"The weights file {some(absent_files)} is absent. Figures of structure are unaffected."
