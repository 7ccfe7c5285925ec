"""Writes docs/reference/settings.md from the settings' own descriptions: python -m scripts.describe_settings"""

import inspect
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from collector.config.settings import Settings

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "settings.md"
INTRODUCTION = """\
<!-- Written by scripts/describe_settings.py; change the settings' descriptions instead. -->
# Settings

Every setting is a flag of `serve` (`--bolt-port 7688`), a variable (`UPRIVER_BOLT_PORT=7688`) and a key of
`upriver.toml` (`bolt_port = 7688`). A flag wins over a variable, and a variable wins over the file. In a flag or a
variable, a list or a table is JSON; a flag also takes names that are separated by commas. Give passwords in a variable
or in the file, since other users of a machine can read a command line.

An unknown key or a bad value ends the start with a line that names it. Kubernetes sets `UPRIVER_PORT=tcp://…` in every
pod when there is a service called `upriver`, so a port in that form is ignored."""
# A section runs from its first setting to the next section's, in the order of their declaration.
SECTIONS = {
    "config": "## Serving",
    "bolt_port": "## Neo4j\n\nThe managed Neo4j is the one that `serve` fetches and runs, unless it has `neo4j_url`.",
    "token": "## Access\n\nSee [Security](../guides/security.md).",
    "oidc_issuer": "## Single sign-on\n\nSee [Single sign-on](../guides/sign-on.md).",
    "kafka": "## Kafka\n\nSee [Kafka](../guides/kafka.md).",
    "max_body_bytes": "## Limits\n\nA request that is past a limit gets a 400 or 413 that names the setting.",
    "aliases": "## What events mean\n\nThese change how events are read, and never the events themselves. A change "
    "applies to all of history,\nat the next start or with `upriver rebuild`. To undo a wrong entry, remove it.",
    "retention": "## History, webhooks and logs",
}


def page():
    names = {first: [] for first in SECTIONS}
    section = None
    for name in Settings.model_fields:
        section = names.get(name, section)
        section.append(name)
    parts = [INTRODUCTION]
    for first, heading in SECTIONS.items():
        parts += [heading, "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *map(row, names[first])])]
        parts += [text for name in names[first] for text in entries(name)]
    return "\n\n".join(parts) + "\n"


def row(name):
    field = Settings.model_fields[name]
    default = str(field.default).lower() if isinstance(field.default, bool) else field.default or ""
    shown = ", ".join(default) if isinstance(default, list) else default
    return f"| `{name}` | {shown and f'`{shown}`'} | {field.description} |"


def entries(name):
    """A setting that is a list of tables has a section of its own, from the docstring of an entry."""
    kinds = get_args(Settings.model_fields[name].annotation)
    tables = (kind for kind in kinds if inspect.isclass(kind) and issubclass(kind, BaseModel))
    return [f"### `{name}`\n\n{inspect.cleandoc(table.__doc__)}" for table in tables]


if __name__ == "__main__":
    PAGE.write_text(page())
