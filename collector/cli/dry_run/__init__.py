"""The two dry runs of `upriver check --spark`, which end as two lists of OpenLineage events."""

import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from collector.cli.dry_run import doubts
from collector.cli.dry_run.catalog import Catalog, Known
from collector.cli.dry_run.checkout import Repository
from collector.cli.dry_run.events import events_of
from collector.cli.dry_run.outcome import Outcome, Script
from collector.cli.dry_run.processes import Spark
from collector.cli.terminal import note
from collector.client import Client
from model.errors import InvalidError

# Other made-up values to try when a script's own guard refuses the usual ones; see `upriver_spark.dry_run.made_up`.
_VARIANTS = ("none", "many", "zero", "same")
MOST_ATTEMPTS = 12


def dry_runs(
    commands: Sequence[str], base: str, python: str | None, seconds: float, client: Client, secret: str | None
) -> dict[str, Any]:
    """The body of the request that compares them."""
    scripts = [script_of(command) for command in commands]
    repository = Repository.around([script.path for script in scripts], base)
    with TemporaryDirectory(prefix="upriver-dry-run-") as folder, Spark(Path(folder), python, secret) as spark:
        return both_passes(spark, scripts, repository, Known(client), seconds)


def both_passes(
    spark: Spark, scripts: Sequence[Script], repository: Repository, known: Known, seconds: float
) -> dict[str, Any]:
    base_root = repository.check_out(Path(mkdtemp(dir=spark.folder), repository.root.name))
    changed = repository.changed_lines(base_root)
    order = {"home": str(repository.root), "changed": changed, "time": time.time(), "seconds": seconds}
    passes = _Passes(spark, known, repository, order)
    before = passes.run(scripts, base_root, "the base")
    after = passes.run(scripts, repository.root, "the working tree")
    doubts.add_unseen(before, after, base_root, repository.root, changed, repository.modules())
    return {"events": events_of(after), "baseEvents": events_of(before)}


def script_of(command: str) -> Script:
    try:
        name, *arguments = shlex.split(command)
    except ValueError:
        raise InvalidError(f"--spark takes a script and its arguments, as a shell would, and not {command!r}") from None
    if not (Path(name).is_file() and name.endswith(".py")):
        raise InvalidError(f"--spark takes a PySpark script, and there is no Python file {name}")
    return Script(name, Path(name).resolve(), arguments)


class _Passes:
    def __init__(self, spark: Spark, known: Known, repository: Repository, order: dict[str, Any]) -> None:
        self._spark, self._known, self._repository = spark, known, repository
        self._order = order
        # What worked for the base is tried first in the working tree.
        self._variants: dict[int, dict[str, str]] = {}

    def run(self, scripts: Sequence[Script], root: Path, label: str) -> list[Outcome | None]:
        catalog, outcomes = Catalog(self._known), list[Outcome | None]()
        for number, script in enumerate(scripts):
            if not self._repository.moved(script.path, root).is_file():
                outcomes.append(None)
                continue
            note(f"Dry run {number + 1} of {len(scripts)} in {label}, on Spark {self._spark.version}: {script.name}")
            outcome, catalog, self._variants[number] = self._farthest(
                script, root, catalog, self._variants.get(number, {})
            )
            outcomes.append(outcome)
        return outcomes

    def _farthest(
        self, script: Script, root: Path, catalog: Catalog, variants: dict[str, str]
    ) -> tuple[Outcome, Catalog, dict[str, str]]:
        """Tries other values for the last reads before a failure, and keeps those that take the script further."""
        best = self._attempt(script, root, catalog, variants)
        waiting = _alternatives(best[0], variants)
        for _ in range(MOST_ATTEMPTS):
            if not waiting:
                break
            note("  It stopped on made-up values. Trying others.")
            attempt = self._attempt(script, root, catalog, waiting.pop(0))
            if attempt[0].progress > best[0].progress:
                best, waiting = attempt, _alternatives(attempt[0], attempt[2])
        return best

    def _attempt(
        self, script: Script, root: Path, catalog: Catalog, variants: dict[str, str]
    ) -> tuple[Outcome, Catalog, dict[str, str]]:
        folder = self._repository.moved(Path.cwd(), root)
        folder.mkdir(parents=True, exist_ok=True)
        order = self._order | {
            "root": str(root),
            "folder": str(folder),
            "script": str(self._repository.moved(script.path, root)),
            "arguments": script.arguments,
            "variants": variants,
        }
        catalog = catalog.copy()
        return self._spark.run(script, order, catalog), catalog, variants


def _alternatives(outcome: Outcome, variants: dict[str, str]) -> list[dict[str, str]]:
    if outcome.failure["final"] if outcome.failure else not any(spot["cutShort"] for spot in outcome.spots):
        return []
    last = outcome.made_up[::-1][: 3 if outcome.failure else 1]
    return [variants | {read: each} for each in _VARIANTS for read in last if variants.get(read) != each]
