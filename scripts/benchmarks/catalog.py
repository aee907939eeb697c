"""Catalogs of many small models: a cold build, a warm one, and MkDocs alone on the same pages."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.process import measure
from benchmarks.scale import residual_stack

from autodoc_gen.cli.starter.site import start_site

_HOOK = "  - gen-files:\n      scripts: [scripts/gen_catalog.py]\n"


def _build(config: Path) -> list[str | Path]:
    return ["-m", "mkdocs", "build", "--strict", "-f", config]


def run(sizes: list[int]) -> str:
    rows = [
        "| Models | Cold build | Site size | Warm build | MkDocs alone | Warm against alone |",
        "|--:|--:|--:|--:|--:|--:|",
    ]
    for count in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            hooked, plain = Path(scratch, "hooked/mkdocs.yml"), Path(scratch, "plain/mkdocs.yml")
            start_site(hooked.parent, None)
            for number in range(count):
                residual_stack(hooked.parent / f"models/net{number}.onnx", blocks=3)
            (cold,) = measure([_build(hooked)])
            size = sum(path.stat().st_size for path in hooked.with_name("site").rglob("*") if path.is_file())
            shutil.rmtree(hooked.with_name("site"))  # or only one side would pay for clearing it
            shutil.copytree(hooked.with_name("docs"), plain.with_name("docs"))
            plain.write_text(hooked.read_text().replace(_HOOK, "") + "not_in_nav: /models/*/**\n")
            measure([["-m", "autodoc_gen", "generate", "-f", hooked, "-o", plain.with_name("docs")]])
            warm, alone = measure([_build(hooked), _build(plain)], repeats=3 if count < 1000 else 1)
        times = f"{warm.seconds:.2f} s | {alone.seconds:.2f} s | {warm.seconds / alone.seconds:.2f}×"
        rows.append(f"| {count:,} | {cold.seconds:.1f} s | {size / 1e6:.1f} MB | {times} |")
    return "\n".join(rows)
