"""Printing for people. Text from events is never markup, and cannot move the cursor."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from model.output.formats import as_text

# Piped output is not folded to 80 columns.
out = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 100_000)
notes = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
STYLES = {
    "COMPLETED": "green",
    "FAILED": "red",
    "ABORTED": "red",
    "RUNNING": "cyan",
    "UNKNOWN": "dim",
    "value": "red",
    "masked": "yellow",
    "influence": "cyan",
}


def safe(value: Any, style: str = "") -> Text:
    text = _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", as_text(value))
    return Text(text, style or STYLES.get(text, ""))


def say(*parts: Any) -> None:
    out.print(Text(" ").join(part if isinstance(part, Text) else safe(part) for part in parts))


def note(message: str) -> None:
    notes.print(safe(message))


def table(rows: Iterable[Mapping[str, Any]], fields: Sequence[str], title: str | None = None) -> None:
    """Columns that are empty in every row are left out."""
    cells = [{field: safe(row.get(field)) for field in fields} for row in rows]
    if not cells:
        return
    shown = [field for field in fields if any(row[field] for row in cells)]
    drawn = Table(box=None, pad_edge=False, header_style="dim")
    for field in shown:
        drawn.add_column(field, overflow="fold")
    for row in cells:
        drawn.add_row(*(row[field] for field in shown))
    if title:
        out.print()
        say(safe(title, "bold"))
    with out.capture() as captured:
        out.print(drawn)
    out.file.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def seconds(milliseconds: float | None) -> str | None:
    return None if milliseconds is None else f"{milliseconds / 1000:,.1f} s"
