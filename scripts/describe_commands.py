"""Writes docs/reference/commands.md from the commands' own help: python -m scripts.describe_commands"""

from pathlib import Path

import typer
from typer.cli import get_docs_for_click

from collector.cli import app

if __name__ == "__main__":
    command = typer.main.get_command(app)
    text = get_docs_for_click(obj=command, ctx=typer.Context(command), name="upriver", title="Commands")
    note = "<!-- Written by scripts/describe_commands.py; change the commands' help instead. -->"
    (Path(__file__).parent.parent / "docs" / "reference" / "commands.md").write_text(f"{note}\n{text.strip()}\n")
