"""What one script's dry run has told."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


class Script(NamedTuple):
    """`name` is its path as it was given."""

    name: str
    path: Path
    arguments: list[str]


@dataclass
class Outcome:
    script: Script
    actions: list[dict[str, Any]] = field(default_factory=list)
    doubts: list[dict[str, Any]] = field(default_factory=list)
    failure: dict[str, Any] | None = None
    # The keys of the reads that got made-up values.
    made_up: list[str] = field(default_factory=list)
    # See `upriver_spark.dry_run.blind_spots`.
    spots: list[dict[str, Any]] = field(default_factory=list)
    reached: list[str] = field(default_factory=list)
    functions: list[dict[str, Any]] = field(default_factory=list)
    # The project's modules that it imported, and the project's other files that it read.
    loaded: list[str] = field(default_factory=list)
    opened: list[str] = field(default_factory=list)

    @property
    def progress(self) -> tuple[int, bool, bool]:
        return len(self.actions), not self.failure, bool(self.failure and self.failure["final"])
