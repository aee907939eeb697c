"""What the pages of one model show of its variants."""

from typing import Any

from autodoc_gen.report.comparison import Comparison
from autodoc_gen.report.record import Record


class GroupMember(Record):
    slug: str
    title: str
    histograms: dict[str, Any]
    """Each layer's range and histogram, under the name that the layer has in the base."""


class VariantGroup(Record):
    members: list[GroupMember]
    """The base first."""
    comparison: Comparison

    def base_names(self, slug: str) -> dict[str, str] | None:
        """From a variant's layer names to the base's. None for the base itself."""
        index = [member.slug for member in self.members].index(slug)
        return {layer.other_name: layer.name for layer in self.comparison.others[index - 1].layers} if index else None
