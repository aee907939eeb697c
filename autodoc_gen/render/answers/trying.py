"""The page that tries a model in the reader's browser, and the card's JavaScript program, which is the same code."""

import json
import re
import textwrap
from typing import Any

from autodoc_gen.config.web_libraries import IN_SITE, RUNTIMES, TOKENIZER, Library
from autodoc_gen.render.section import Content, SectionInput
from autodoc_gen.report.answers import COLOURS, Answers, Example, WebProgram
from autodoc_gen.report.page_data import Download

_MOST_BYTES = 2 * 10**9
"""WebAssembly has 4 GB, which must hold a model twice while it loads."""
_READ = """const provider = "wasm";
async function read(name) {
  const response = await fetch(name.split("/").map(encodeURIComponent).join("/"));
  if (!response.ok) throw new Error(`${name} must lie beside this page.`);
  return new Uint8Array(await response.arrayBuffer());
}"""
_SHOW = """const field = document.createElement("{tag}");
const shown = document.createElement("pre");
document.body.append(field, shown);
async function show(given) {{
  shown.textContent = await predict(given).then((answer) => JSON.stringify(answer, null, 2), String);
  console.log(shown.textContent);
}}"""
_FROM_FILE = 'field.type = "file";\nfield.onchange = () => show(field.files[0]);'
_FROM_TEXT = "field.value = {};\nfield.onchange = () => show(field.value);\nawait show(field.value);"


def files_of(given: SectionInput) -> list[Download]:
    return [*given.info.downloads, *given.info.companions]


def why_not(given: SectionInput) -> str | None:
    """Why a model cannot be tried in a browser, if so."""
    if not (given.answers and given.answers.web):
        return "it gives only tensors"
    support = next(each for each in given.report.runtimes if each.id == "wasm")
    if support.verdict == "no":
        return f"WebAssembly does not run it. {' '.join(support.reasons[:1])}".rstrip(". ")
    if any(file.sha256 is None for file in files_of(given)):
        return "some of its files were absent when this page was made"
    if sum(file.size_bytes or 0 for file in files_of(given)) > _MOST_BYTES:
        return "its files are over 2 GB, which is more than WebAssembly's memory can load"
    return None


def card_program(answers: Answers, libraries: str | None) -> str:
    """For a plain page. `libraries` is the address of a node_modules folder."""
    assert answers.web and answers.program
    imports = [f"import * as ort from {_json(RUNTIMES['wasm'][0].url(libraries))};"]
    if answers.web.needs_tokenizer:
        imports.append(f"import {{ Tokenizer }} from {_json(TOKENIZER.url(libraries))};")
    takes_file = answers.takes in ("picture", "recording")
    use = _FROM_FILE if takes_file else _FROM_TEXT.format(_json(answers.program.sample_input))
    pieces = [
        "// A module for any page that is served beside the model's files.\n" + "\n".join(imports),
        _READ,
        answers.web.definitions,
        f"const predict = {answers.web.expression};",
        _SHOW.format(tag="input" if takes_file else "textarea") + f"\n{use}",
    ]
    return "\n\n".join(pieces) + "\n"


def _json(value: Any) -> str:
    """It may stand in a script, in a fenced block and on a page that a template engine reads."""
    text = json.dumps(value)
    return re.sub(r"[<`]|(?<=\{)[{%#]", lambda found: f"\\u{ord(found[0]):04x}", text)


def trial(given: SectionInput) -> Content | None:
    """The controls. Their script reads `task.js`, and that of a variant when the reader chooses it."""
    answers = given.answers
    if why_not(given) or not (given.links and answers and answers.web):
        return None
    members = given.variants.members if given.variants else ()
    with_task = {each.slug for each in given.variant_answers if each.answers.takes == answers.takes}
    others = [each for each in members if each.slug in with_task and "wasm" in each.runs_on]
    sources = [(given.info.title, given.links.file("try/task.js"))]
    sources += [(each.title, given.links.file(f"../{each.slug}/try/task.js")) for each in others]
    context = {"sources": sources, "takes": answers.takes, "worker": given.links.file("../try-worker.js")}
    return Content(context, files={"task.js": _task_module(given, answers, answers.web)})


def _task_module(given: SectionInput, answers: Answers, web: WebProgram) -> str:
    assert given.links and answers.program
    site = given.links.site
    libraries = f"../../{IN_SITE}" if site.holds_libraries else site.libraries

    def located(library: Library) -> dict[str, Any]:
        return {"url": library.url(libraries), "size": library.size_bytes}

    runs_on = [each.id for each in given.report.runtimes if each.id in RUNTIMES and each.verdict != "no"]
    feeds = given.signature.feeds if given.signature else []
    categories = {feed.name: list(map(str, feed.categories.get(0, ()))) for feed in feeds}
    about = {
        "takes": answers.takes,
        "isQuantized": given.report.quantization.is_quantized,
        "files": [_file(each) for each in files_of(given)],
        "runtimes": {
            name: dict(zip(("script", "binary"), map(located, RUNTIMES[name]), strict=True)) for name in runs_on
        },
        "tokenizer": located(TOKENIZER) if web.needs_tokenizer else None,
        "columns": [[name, categories.get(name, [])] for name in web.columns],
        "examples": list(map(_example, answers.examples)),
        "colours": COLOURS,
    }
    host = "ort, read, provider" + ", Tokenizer" * web.needs_tokenizer
    body = textwrap.indent(f"return {web.expression};", "  ")
    pieces = [
        f"export const about = {json.dumps(about)};",
        f"let {host};",
        web.definitions,
        f"export async function load(host) {{\n  ({{ {host} }} = host);\n{body}\n}}",
        *(["export { decodeSound };"] if answers.takes == "recording" else []),
    ]
    return "\n\n".join(pieces) + "\n"


def _file(file: Download) -> dict[str, Any]:
    """A link within the site is from the card, and this page lies one folder deeper."""
    url = f"../{file.url}" if file.is_in_site else file.url
    return {"name": file.saved_as, "size": file.size_bytes, "sha256": file.sha256, "url": url}


def _example(example: Example) -> dict[str, Any]:
    if example.media is None:
        return {"input": example.input, "output": example.output}
    return {"input": example.input, "url": f"../{example.media.name}", "output": example.output_for_media}
