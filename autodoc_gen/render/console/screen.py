"""Prints text and tables in the terminal."""

import rich.table
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from autodoc_gen.render.markup.table import Table
from autodoc_gen.render.markup.text import printable, shorten

_PIPED_WIDTH = 120
_WIDEST_CELL = 60


class Screen:
    """Prints plain text only: nothing from a model is read as markup or as an escape sequence."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        if not self._console.is_terminal:
            self._console.width = max(self._console.width, _PIPED_WIDTH)

    def line(self, text: str = "", style: str = "", indent: int = 0) -> None:
        """Print a line in one of Rich's styles. An indented one wraps at its indent."""
        content = Text(printable(text), style)
        if indent:
            self._console.print(Padding(content, (0, 0, 0, indent), expand=False))
        else:
            self._console.print(content, soft_wrap=True)

    def heading(self, text: str) -> None:
        """Print a bold line after an empty one."""
        self.line()
        self.line(text, "bold")

    def table(self, title: str, table: Table, most: int | None = None) -> None:
        """Print the first `most` rows under a heading, or nothing if there are no rows."""
        if not table.rows:
            return
        self.heading(title)
        shown = rich.table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, header_style="dim", padding=(0, 1, 0, 2), collapse_padding=True
        )
        for heading, numeric in zip(table.headings, table.numeric, strict=True):
            shown.add_column(Text(printable(heading)), justify="right" if numeric else "left", overflow="fold")
        for row in table.rows[:most]:
            shown.add_row(*(Text(shorten(printable(cell.text), _WIDEST_CELL)) for cell in row))
        self._console.print(shown)
        if most and len(table.rows) > most:
            self.line(f"and {len(table.rows) - most} more", "dim", 2)

    def pairs(self, rows: list[tuple[str, str, str]]) -> None:
        """A label, a value and a remark on each line."""
        grid = rich.table.Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        for justify in ("left", "right", "left"):
            grid.add_column(justify=justify)
        for label, value, remark in rows:
            grid.add_row(Text(label), Text(printable(value), "bold"), Text(printable(remark), "dim"))
        self._console.print(grid)
