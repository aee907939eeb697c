"""What docs/architecture.md says of the code, where the import contracts cannot check it."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "autodoc_gen"
# The table itself, and the code that drives ONNX Runtime's quantizer, which goes by names.
MAY_NAME_OPERATORS = ("graph/ops/", "runtime/quantizing/")


def is_op_type(expression):
    return isinstance(expression, ast.Attribute) and expression.attr == "op_type"


def checks_a_name(node):
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        return any(map(is_op_type, sides)) and not all(map(is_op_type, sides))
    return isinstance(node, ast.Attribute) and node.attr in ("startswith", "endswith") and is_op_type(node.value)


def test_only_the_operator_table_checks_what_an_operator_is_called():
    found = [
        f"{name}:{node.lineno}"
        for path in PACKAGE.rglob("*.py")
        if not (name := path.relative_to(PACKAGE).as_posix()).startswith(MAY_NAME_OPERATORS)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if checks_a_name(node)
    ]
    assert found == []


def test_the_page_names_every_folder_and_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    folders = [path.parent.name for path in PACKAGE.glob("*/__init__.py")]
    assert [name for name in folders if f"`{name}/`" not in page] == []

    paths = [path.as_posix() for top in (PACKAGE, ROOT / "scripts", ROOT / "tests") for path in top.rglob("*")]
    named = re.findall(r"`([\w/]+\.(?:py|json|csv))`", page)
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in paths)] == []
