"""dbt's rules for the check: what is no change of a model, and which models a project no longer has.

- A model that is deleted, renamed or made ephemeral is a dropped table. That is safe if its readers in the project
  compute the same as before, and it has no others.
- A new model is no change, and the models that read it are compared through it. Another project's is a source.
- If one side of an incremental model is a first build, the other's filter on the model's own table is left out.
- A seed's header is compared with its table. A file of over a megabyte can be compared only inside the project.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from model.datasets.names import Name
from model.dbt.tables import last_part

# `{{ run_started_at }}`. Nobody types a time to the microsecond, unless it ends a day or a second.
_STARTED = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\.(?!0{6}|9{3}[09]{3})\d{6}\+00:00")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# dbt builds a model under the first of these names, and keeps the old one under the second until it has succeeded.
_SCRATCH = re.compile(r"__dbt_(tmp\d*|backup)$", re.IGNORECASE)
_HELPERS = "# This part is user provided model code"


class Scratch(NamedTuple):
    """A table that dbt makes on its way to a model."""

    model: tuple[str, ...]
    is_backup: bool


def with_stamps_of(recorded: str, code: str, invocation: str | None) -> str:
    """The code, with the start time and the `invocation_id` that the recorded code has in the place of its own."""
    if code.strip() == recorded:
        return code
    for pattern, fresh in ((_STARTED, set(_STARTED.findall(code))), (_UUID, {invocation} if invocation else set())):
        old = {stamp for stamp in pattern.findall(recorded) if stamp not in code}
        new = {stamp for stamp in fresh if stamp not in recorded}
        if len(old) == len(new) == 1:
            code = code.replace(new.pop(), old.pop())
    return code


def is_same_python(recorded: str, code: str) -> bool:
    return _own_python(recorded) == _own_python(code)


def _own_python(code: str) -> list[str]:
    """Without the helpers that dbt appends, blank lines and lines of comment."""
    lines = (line.rstrip() for line in code.partition(_HELPERS)[0].splitlines())
    return [line for line in lines if line and not line.lstrip().startswith("#")]


def as_scratch(table: Name) -> Scratch | None:
    """The file that dbt keeps in `target/run` stops before the model gets its name."""
    suffix = _SCRATCH.search(table.name)
    return Scratch(tuple(table.name[: suffix.start()].split(".")), suffix[1].lower() == "backup") if suffix else None


def is_job_of(project: str, job: Name, table: Name) -> bool:
    """dbt-ol calls a job `database.schema.project.model`, or from structured logs `model.project.model`."""
    label = job.name.removeprefix(_schema_of(table) + ".")
    return label.startswith((f"{project}.", f"model.{project}.", f"snapshot.{project}."))


def deleted_models(others: Collection[Name], own: Iterable[Name], recorded: Iterable[Name]) -> list[Name]:
    """Of the `others` that a project is recorded to build, those that are no developer's copy.

    The project now has the tables `own`, some of them `recorded`. A copy's schema is one that doubles a recorded table.
    """
    originals = set(map(last_part, recorded))
    copies = {_schema_of(name) for name in others if last_part(name) in originals} - set(map(_schema_of, own))
    return [name for name in others if _schema_of(name) not in copies]


def _schema_of(table: Name) -> str:
    return table.name.rpartition(".")[0]
