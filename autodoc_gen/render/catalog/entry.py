"""The page of an entry of several files: what to download, how the parts connect, and its history."""

import itertools
import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from autodoc_gen.errors import some
from autodoc_gen.render.answers.wording import task_sentence
from autodoc_gen.render.catalog.index import (
    UNREADABLE,
    file_label,
    latency,
    latency_cell,
    macs_cell,
    params_cell,
    quality_cell,
    readable,
    size_cell,
)
from autodoc_gen.render.licences import licence_name
from autodoc_gen.render.markup.table import Cell, Table, code, number, table, without_blank_columns
from autodoc_gen.render.markup.templating import render
from autodoc_gen.render.model_pages import ModelPages, Sections
from autodoc_gen.render.section import Files, SectionInput, Site
from autodoc_gen.report import units
from autodoc_gen.report.catalog import (
    WHOLE,
    CatalogModel,
    EntryData,
    Interface,
    alternatives,
    is_cache,
    is_connection,
    needed_files,
)
from autodoc_gen.report.metrics import MetricChange
from autodoc_gen.report.page_data import Download
from autodoc_gen.report.report import Report
from autodoc_gen.report.units import capitalised, precision_name
from autodoc_gen.sources.source import ModelInfo

Link = Callable[[str], str]
"""From a model's slug to the address of its card."""
_MOST_NAMES = 4
AUTHORS_SECTIONS = ("origin", "readme")


class DownloadSet(NamedTuple):
    """All that one needs to run one variant."""

    title: str
    files: list[Download]
    unreadable: list[tuple[str, str]]
    """The name of each file that cannot be read, and the address of the page that says why."""

    @property
    def renamed(self) -> dict[str, str]:
        """What to save a file as, by its path, where another has its name. A browser saves all into one folder."""
        paths = [file.saved_as for file in self.files]
        counts = Counter(map(posixpath.basename, paths))
        return {path: path.replace("/", "_") for path in paths if counts[posixpath.basename(path)] > 1}


def download_sets(rows: Sequence[CatalogModel], link: Link) -> list[DownloadSet]:
    """The files for each variant of a version, the base first."""
    choices: dict[tuple[str, ...], list[CatalogModel]] = {}
    for variant in (None, *(row.variant for row in rows if row.variant)):
        needed = needed_files(rows, variant)
        choices.setdefault(tuple(row.slug for row in needed), needed)
    return [_download_set(needed, link) for needed in choices.values()]


def _download_set(needed: Sequence[CatalogModel], link: Link) -> DownloadSet:
    shared_folder = posixpath.commonpath([posixpath.dirname(row.path) for row in needed])
    files = []
    companions = []
    unreadable = []
    for row in needed:
        path = PurePosixPath(row.path).relative_to(shared_folder)
        if row.error:
            unreadable.append((str(path), link(row.slug)))
            continue
        files += [_in_folder(file, path.parent) for file in row.downloads]
        companions += [_in_folder(file, path.parent) for file in row.companions]
    with_form = [row for row in readable(needed) if row.variant or row.precision]  # trees have no type of weights
    forms = " and ".join(dict.fromkeys(row.variant or precision_name(row.precision) for row in with_form))
    count = units.plural(len(files) + len(unreadable), "file")
    if unreadable:
        count = f"at least {count}"  # it may name data files
    title = f"{size_cell(needed).text} in {count}" if readable(needed) else count.capitalize()
    if forms:
        title = f"{forms}: {title}"
    companions = _not_listed(companions, files)
    if companions:
        title += f", with {some(file.saved_as for file in companions)}"
    return DownloadSet(title, files + companions, unreadable)


def _in_folder(file: Download, folder: PurePosixPath) -> Download:
    name = posixpath.normpath(folder / file.name)
    return Download(name=name, size_bytes=file.size_bytes, sha256=file.sha256, url=file.url)


def _not_listed(companions: Sequence[Download], listed: Sequence[Download]) -> list[Download]:
    """Each once. A part's program also names the other parts, which are listed already."""
    known = {file.sha256 for file in listed}
    by_hash = {file.sha256: file for file in companions}
    return [file for sha256, file in by_hash.items() if sha256 not in known]


def files_table(rows: Sequence[CatalogModel], link: Link) -> Table:
    """Every file of one version, with its main figures."""
    has_parts = any(row.part for row in rows)
    lines = []
    for row in rows:
        name = Cell(file_label(row, has_parts), link=link(row.slug), note=row.path)
        if row.error:
            lines.append([name, Cell(UNREADABLE, tone="error"), "–", "–", "–", "–"])
        else:
            costs = [size_cell([row]), params_cell([row]), number(row.macs, complete=bool(row.complete))]
            lines.append([name, precision_name(row.precision), *costs, quality_cell([row])])
    return without_blank_columns(table(["File", "Weights", ">Size", ">Parameters", ">MACs", ">Quality"], lines))


def alternative_notes(rows: Sequence[CatalogModel]) -> Iterator[str]:
    """A sentence for each part that can stand in for others."""
    for part, replaced in alternatives(list(dict.fromkeys(row.part for row in rows))).items():
        others = " and ".join(filter(None, replaced))
        yield f"{part or WHOLE} does the work of {others}. Take one or the other."


def connections_table(parts: Sequence[CatalogModel], interfaces: Mapping[str, Interface], link: Link) -> Table:
    """Which output of one part goes to which input of another. A cache's many tensors are one row."""
    replaces = alternatives([part.part for part in parts])
    names = {part.slug: Cell(part.part or WHOLE, link=link(part.slug)) for part in parts}
    rows = []
    for giver, taker in itertools.product(parts, repeat=2):
        if giver.part in replaces.get(taker.part, ()) or taker.part in replaces.get(giver.part, ()):
            continue
        for output, taken_as, shape in _connections(interfaces[giver.slug], interfaces[taker.slug], giver is taker):
            rows.append([names[giver.slug], code(output), names[taker.slug], code(taken_as), shape])
    return table(["From", "Output", "To", "Input", "Shape"], rows)


def _connections(giver: Interface, taker: Interface, is_same_part: bool) -> Iterator[tuple[str, str, str]]:
    matches = defaultdict(list)
    for output in giver.outputs:
        for port in taker.inputs:
            # A part feeds itself only through its cache, from one call to the next.
            can_feed = is_cache(port.name) or not is_same_part
            gives = port.declared_shape if is_cache(output.name) else output.shape
            if can_feed and is_connection(output.name, gives, port.name, port.declared_shape):
                matches["cache" if is_cache(port.name) else port.name].append((output, port))
    for pairs in matches.values():
        (output, port), *others = pairs
        more = f" and {len(others)} more" if others else ""
        shapes = dict.fromkeys(units.shape(each.shape) for each, _ in pairs)
        yield output.name + more, port.name + more, some(shapes, _MOST_NAMES)


def history_table(
    by_version: Mapping[str | None, Sequence[CatalogModel]], link: Link, devices: Mapping[str, str]
) -> Table:
    """Size, cost and quality of each version, the latest first. Estimates are for the first device that runs that."""
    latest = needed_files(next(iter(by_version.values())))
    running = (device for device in devices if isinstance(latency(latest, device), float))
    device = next(running, next(iter(devices)))
    rows = []
    for place, (version, files) in enumerate(by_version.items()):
        needed = needed_files(files)
        name = Cell(version or "unnumbered", link=link(needed[0].slug), note="latest" if place == 0 else "")
        costs = [size_cell(needed), params_cell(needed), macs_cell(needed), latency_cell(needed, device)]
        rows.append([name, *costs, quality_cell(needed)])
    return table(["Version", ">Size", ">Parameters", ">MACs", f">Estimate on {devices[device]}", ">Quality"], rows)


class _Changed(NamedTuple):
    title: str
    sentences: list[str]
    graph: str
    """The address of its graph with the changes marked, if any node has changed."""


def entry_page(data: EntryData, site: Site, lead: tuple[Report, ModelInfo] | None, shown: ModelPages | None) -> Files:
    """An entry's page. It has the README of the file `lead`, and the quality and the examples of the file `shown`."""

    def link(slug: str) -> str:
        return site.url(f"../{slug}")

    def section(name: str) -> Markup:
        return Markup(shown.embedded(name, f"../{quote(shown.slug)}/") if shown else "")

    by_version = defaultdict(list)
    for row in data.rows:
        by_version[row.version].append(row)
    latest = next(iter(by_version.values()))
    parts = [row for row in latest if row.slug in data.interfaces]
    has_parts = any(row.part for row in latest)
    first = next(iter(readable(needed_files(latest))), None)
    downloads = download_sets(latest, link)
    compared = [row for row in latest if any(other.variant_of == row.slug for other in latest)]
    page = render(
        "entry.md.j2",
        "html",
        site.templates,
        site=site,
        entry=data.entry,
        description=data.entry.description or task_sentence(shown.answers if shown else None),
        chips=list(filter(None, (data.entry.task, licence_name(data.entry.license or "")))),
        standing=section("standing"),
        examples=section("examples"),
        version=latest[0].version,
        start=(first.title, link(first.slug)) if first else None,
        try_page=site.url(f"../{data.tried_by}/try") if data.tried_by else None,
        # Without parts a variant is one file, and the table of files leads to it.
        downloads=downloads if has_parts else downloads[:1],
        alternatives=list(alternative_notes(latest)),
        connections=connections_table(parts, data.interfaces, link) if has_parts else None,
        files=files_table(latest, link),
        comparisons=[(row.part or "", site.url(f"../{row.slug}/compare")) for row in compared],
        history=history_table(by_version, link, data.devices) if len(by_version) > 1 else None,
        changes=_changes(data, by_version, site),
        authors_text=Sections(AUTHORS_SECTIONS, SectionInput(*lead)).text(overrides=site.templates) if lead else "",
    )
    return {"index.md": page}


def _changes(data: EntryData, by_version: Mapping[str | None, list[CatalogModel]], site: Site) -> list[_Changed]:
    """What each version changed from the one before, the latest first: its parts, and then each part's file."""
    diffs = {change.slug: change.diff for change in data.changes}
    quality = {change.slug: _quality_sentences(change.quality) for change in data.changes}
    found = []
    for later, earlier in itertools.pairwise(by_version):
        step = f"From {earlier or 'the unnumbered file'} to {later}"
        part_changes = _part_changes(by_version[earlier], by_version[later])
        if part_changes:
            found.append(_Changed(f"{step}: its parts", part_changes, ""))
        for row in by_version[later]:
            if row.slug in diffs:
                diff = diffs[row.slug]
                title = f"{step}: {row.part}" if row.part else step
                graph = site.url(f"../{row.slug}/graph") + "?colour=changes" if diff.layers.marks else ""
                found.append(_Changed(title, [*quality[row.slug], *diff.sentences(costs=False)], graph))
    return found


def _quality_sentences(change: MetricChange | None) -> list[str]:
    if change is None:
        return []
    return [
        f"{capitalised(change.text)}, on the same {units.plural(change.samples, 'sample')}.",
        *filter(None, [change.doubt]),
    ]


def _part_changes(earlier: list[CatalogModel], later: list[CatalogModel]) -> list[str]:
    before = {row.part or WHOLE for row in earlier}
    after = {row.part or WHOLE for row in later}
    gone = [f"The part '{part}' is gone." for part in sorted(before - after)]
    new = [f"The part '{part}' is new." for part in sorted(after - before)]
    return gone + new
