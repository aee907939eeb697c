"""Starts a site, or adds what an existing one lacks. No file that is there is ever changed."""

import os
from pathlib import Path
from typing import Any

import yaml

from autodoc_gen.config.settings import Settings, load_config, settings_of
from autodoc_gen.errors import AutodocError

_SCRIPT = "scripts/gen_catalog.py"
_WORKFLOW = ".github/workflows/pages.yml"
_PLACEHOLDER = "git+https://FILL-IN-THE-URL.invalid"
_IGNORED = ("/site/", "/.cache/")


def _template(name: str) -> str:
    return (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8")


def workflow(requirement: str) -> str:
    return _template("pages.yml").replace("REQUIREMENT", requirement)


def start_site(folder: Path, url: str | None) -> list[str]:
    """Writes the files, and gives the lines to tell the user."""
    config = next((path for name in ("mkdocs.yml", "mkdocs.yaml") if (path := folder / name).exists()), None)
    hook, requirement = _template("gen_catalog.py"), f"onnx-autodoc[hub,llm] @ {url or _PLACEHOLDER}"
    taken = (folder / _SCRIPT).is_file() and b"autodoc_gen" not in (folder / _SCRIPT).read_bytes()
    script = "scripts/gen_onnx_catalog.py" if taken else _SCRIPT
    own = load_config(config) if config else {}
    settings = settings_of(own) if config else Settings(models_dir=folder.absolute() / "models")
    models = Path(os.path.relpath(settings.models_dir, folder)).as_posix()
    files = {script: hook} | ({} if settings.models_dir.is_dir() else {f"{models}/.gitkeep": ""})
    if config is None:
        files |= {"mkdocs.yml": _template("mkdocs.yml").replace(_SCRIPT, script), _WORKFLOW: workflow(requirement)}
        files |= {".gitignore": "".join(f"{line}\n" for line in (*_IGNORED, "/.venv/"))}
        files |= {} if (folder / "docs/README.md").exists() else {"docs/index.md": _template("index.md")}
    created = [name for name, text in files.items() if _create(folder / name, text)]
    said = [f"{'Created' if name in created else 'Kept your'} {name}" for name in files]
    if config and script.encode() not in config.read_bytes():
        said += ["", *_lines_to_add(config, own.get("plugins"), script), ""]
        said += ["The catalog joins your navigation as Models."]
        if own.get("nav"):
            entry, indent = f"Models: {settings.output_dir}/index.md", _indent_under("nav", config)
            said[-1] += " To place it yourself, add under nav:"
            said += ["", f"{{{entry}}}" if indent is None else f"{indent}- {entry}"]
    published = (folder / _WORKFLOW).is_file() and b"onnx-autodoc" in (folder / _WORKFLOW).read_bytes()
    if not published:
        said += ["", "Whatever publishes your site needs:", "", f'  pip install "{requirement}"']
        said += [] if url else ["", "Fill in the URL that you installed ONNX Autodoc from."]
    elif line := _line_of(_PLACEHOLDER, folder / _WORKFLOW):
        said += ["", f"Fill in line {line} of {_WORKFLOW} with the git URL that ONNX Autodoc is to be installed from."]
    ignore_file = folder / ".gitignore"
    ignored = (
        {line.strip("/ ") for line in ignore_file.read_text(errors="replace").splitlines()}
        if ignore_file.is_file()
        else set()
    )
    if missing := [line for line in _IGNORED if line.strip("/") not in ignored]:
        said += ["", f"Add to .gitignore: {' and '.join(missing)}"]
    place = "" if folder.samefile(".") else f", in {folder}"
    return [*said, "", f"Next{place}: copy .onnx files into {models}/, and run `mkdocs serve`."]


def _lines_to_add(config: Path, plugins: Any, script: str) -> list[str]:
    """Lines that fit the plugins that are there, since in YAML a second key silently replaces the first."""
    name = config.name
    if not plugins:  # search is on only while no plugin is listed
        search = ["  - search"] * (plugins is None)
        return [f"Add to {name}:", "", "plugins:", *search, "  - gen-files:", f"      scripts: [{script}]"]
    if any("gen-files" in plugin for plugin in plugins if isinstance(plugin, str | dict)):
        return [f"In {name}, add {script} to the scripts of gen-files."]
    indent, listed = _indent_under("plugins", config), isinstance(plugins, list)
    if indent is None:
        entry = f"gen-files: {{scripts: [{script}]}}"
        return [f"In {name}, add inside the brackets of plugins, after a comma:", "", entry]
    entry = f"{indent}{'- ' * listed}gen-files:\n{indent}{'  ' * listed}  scripts: [{script}]"
    return [f"In {name}, add under plugins:", "", entry]


def _indent_under(key: str, config: Path) -> str | None:
    """How a key's entries are indented, which a pasted one must match. None if they stand in brackets."""
    root = yaml.compose(config.read_bytes(), yaml.SafeLoader)
    entries = next((value for name, value in root.value if name.value == key), None) if root else None
    if not isinstance(entries, yaml.CollectionNode):  # inherited from another file
        return "  "
    return None if entries.flow_style else " " * entries.start_mark.column


def _line_of(text: str, path: Path) -> int | None:
    return next((n for n, line in enumerate(path.read_bytes().splitlines(), 1) if text.encode() in line), None)


def _create(path: Path, text: str) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() or path.is_symlink():
            return False
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise AutodocError(f"{path}: cannot be written ({error.strerror}). Choose another folder.") from error
    return True
