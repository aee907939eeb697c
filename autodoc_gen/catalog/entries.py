"""Gathers model files into entries: what a reader calls one model, with its parts, variants and versions."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath, PurePosixPath

from autodoc_gen.catalog.naming import slug
from autodoc_gen.config.layouts import Place, natural_order, place_of
from autodoc_gen.render.markup.text import printable
from autodoc_gen.render.site import Listing

_ENTRY_SUFFIX = "---all"
"""No model's slug ends so."""


@dataclass(frozen=True)
class EntryMember:
    """One file of an entry."""

    listing: Listing
    part: str | None
    version: str | None
    variant: str
    """What its name adds to its base's. It is empty for a base with a plain name."""
    is_base: bool


@dataclass(frozen=True)
class Entry:
    """Its members are in the order of display: the latest version first, and each base before its variants."""

    title: str
    slug: str
    """Of its page. An entry of one file has that file's card."""
    members: tuple[EntryMember, ...]

    @property
    def versions(self) -> list[str | None]:
        """The latest first."""
        return list(dict.fromkeys(member.version for member in self.members))

    def bases(self, version: str | None) -> dict[str | None, EntryMember]:
        """One file for each part of a version."""
        found: dict[str | None, EntryMember] = {}
        for member in self.members:
            if member.version == version and member.is_base:
                found.setdefault(member.part, member)
        return found


def find_entries(listings: Sequence[Listing], base_of: Mapping[str, str]) -> list[Entry]:
    """`base_of` gives the path of each variant's base. The entries are in the order of their first files."""
    places = _settled_places([listing for listing in listings if listing.path not in base_of])
    keys = _entry_keys(listings, places)
    members = defaultdict(list)
    for listing in listings:
        base = base_of.get(listing.path, listing.path)
        sidecar = listing.sidecar
        member = EntryMember(
            listing,
            part=sidecar.part or places[base].part,
            version=sidecar.version or places[base].version,
            variant=place_of(PurePosixPath(listing.path)).variant,
            is_base=base == listing.path,
        )
        members[keys[base]].append(member)
    claims = Counter(address for listed in members.values() for address in _addresses(listed, places))
    return [_entry(listed, places, claims) for listed in members.values()]


def _addresses(members: list[EntryMember], places: Mapping[str, Place]) -> set[str]:
    """Where an entry's bases lie, without what tells their parts and versions apart."""
    found = (places[member.listing.path] for member in members if member.is_base)
    return {"/".join(filter(None, (*place.home.parts, place.name))) or "model" for place in found}


def _settled_places(bases: list[Listing]) -> dict[str, Place]:
    """Neighbours settle a path's reading: a lone `decoder` is no part, and versions may name their files freely."""
    read = {listing.path: place_of(PurePosixPath(listing.path)) for listing in bases}
    parts = defaultdict(set)
    for place in read.values():
        parts[place.home, place.name, place.version].add(place.part)
    places = {}
    for listing in bases:
        place = read[listing.path]
        if place.part and len(parts[place.home, place.name, place.version]) == 1:
            is_named = place.name or not place.home.name
            place = place._replace(name="_".join(filter(None, (place.name, place.part))) if is_named else "", part=None)
        if version := listing.sidecar.version:
            name = re.sub(rf"[_.-]?v?{re.escape(version.removeprefix('v'))}$", "", place.name, flags=re.IGNORECASE)
            place = place._replace(name=name or place.name, version=version)
        places[listing.path] = place._replace(part=listing.sidecar.part or place.part)

    names: dict[PurePath, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for place in places.values():
        if place.version and place.home.name:
            names[place.home][place.version].add(place.name)
    one_a_version = {home for home, by_version in names.items() if all(len(each) == 1 for each in by_version.values())}
    return {
        path: place._replace(name="") if read[path].version and place.home in one_a_version else place
        for path, place in places.items()
    }


def _name(place: Place) -> str:
    return place.name or place.home.name


def _entry_keys(listings: Sequence[Listing], places: Mapping[str, Place]) -> dict[str, Hashable]:
    """Equal for the bases of one entry."""
    keys: dict[str, Hashable] = {}
    taken = set()
    sidecars = {listing.path: listing.sidecar for listing in listings if listing.path in places}
    for path in sorted(places, key=len):
        place = places[path]
        sidecar = sidecars[path]
        # Two files that only look like variants by their names are two models.
        is_lookalike = place.name and place.network in taken
        taken.add(place.network)
        name = sidecar.title if sidecar.version and sidecar.title and place.name else place.name
        keys[path] = path if is_lookalike else (place.home, name)
    by_name = {_name(places[path]).casefold(): key for path, key in keys.items() if not sidecars[path].entry}
    for path, sidecar in sidecars.items():
        if sidecar.entry:
            keys[path] = by_name.get(sidecar.entry.casefold(), ("named", sidecar.entry.casefold()))
    return keys


def _entry(listed: list[EntryMember], places: Mapping[str, Place], claims: Counter[str]) -> Entry:
    members = sorted(listed, key=lambda each: (_part_order(each.part), not each.is_base, len(each.listing.path)))
    members.sort(key=lambda each: natural_order(each.version), reverse=True)
    if len({member.part for member in members}) == 1:
        members = [replace(member, part=member.listing.sidecar.part) for member in members]
    lead = next(member for member in members if member.is_base)
    listing = lead.listing
    place = places[listing.path]
    named = next((member.listing.sidecar.entry for member in members if member.listing.sidecar.entry), None)
    # A part's title is that part's alone.
    own_title = listing.title if listing.sidecar.title and not lead.part else None
    if len(members) == 1:
        is_plain = not (place.version or place.variant) or not _name(place)
        return Entry(
            printable(own_title or named or (listing.title if is_plain else _name(place))), listing.slug, (lead,)
        )
    parts = " and ".join(dict.fromkeys(member.part for member in members if member.part))
    title = named or own_title or _name(place) or parts or listing.title
    # The address must outlast a new version, so it is not that of the latest file.
    address, *others = sorted(_addresses(members, places))
    if others or claims[address] > 1:
        address = f"entry/{named or title}" if named or others else listing.path.removesuffix(".onnx")
    return Entry(printable(title), slug(f"{address}.onnx") + _ENTRY_SUFFIX, tuple(members))


def _part_order(part: str | None) -> tuple[bool, bool, str]:
    """As data flows: the whole model, then encoders, then the rest."""
    return part is not None, "decoder" in (part or "").lower() or "joiner" in (part or "").lower(), part or ""
