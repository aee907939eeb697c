"""What the pages of one model show of its variants."""

from typing import Any

from autodoc_gen.report.comparison import Comparison
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.report.record import Record


class GroupMember(Record):
    """A base model or one of its variants."""

    slug: str
    title: str
    histograms: dict[str, Any]
    """Each layer's range and histogram, under the name that the layer has in the base."""


class VariantGroup(Record):
    """A model with its variants, and how they differ."""

    members: list[GroupMember]
    """The base first."""
    comparison: Comparison

    @property
    def base(self) -> GroupMember:
        """The model that the others are compared with."""
        return self.members[0]

    @property
    def titles(self) -> list[str]:
        """Each member's, the base's first."""
        return [member.title for member in self.members]

    def without(self, slug: str) -> list[GroupMember]:
        """The members other than this one."""
        return [member for member in self.members if member.slug != slug]

    def base_names(self, slug: str) -> dict[str, str] | None:
        """From a variant's layer names to the base's. None for the base itself."""
        if slug == self.base.slug:
            return None
        position = [member.slug for member in self.members[1:]].index(slug)
        return {layer.other_name: layer.name for layer in self.comparison.others[position].layers}


def histograms(data: SiteData) -> dict[str, Any]:
    """Each layer's least weight, greatest weight and histogram, as the layer picker reads them."""
    ranges = {layer.name: layer.weight_range for layer in data.report.quantization.layers}
    return {name: [*(ranges[name] or ()), profile.histogram] for name, profile in data.weights.items()}
