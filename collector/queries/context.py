"""What every question starts from: the stores, and who is asking."""

import base64
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from collector.auth.scope import Scope
from collector.config.settings import FORGET_USES_AFTER
from collector.journal import format
from collector.journal.reader import JournalReader, edit_in
from collector.projector.state import store
from collector.queries.lookalikes import Alike, Sharing
from graph.database import Database
from graph.read.catalog import Catalog
from graph.read.directory import Directory
from graph.read.history import Past
from graph.read.rebuilding import RebuildGuard
from graph.read.runs import RunFilter, RunRow, Runs
from graph.read.uses import Uses
from graph.read.views import Views
from model.datasets.conventions import Conventions
from model.datasets.names import Name, plain, run_id
from model.datasets.schemas import Spelling
from model.errors import InvalidError, NotFoundError, UnavailableError
from model.events.edits import Edit, in_force
from model.lineage.views import DatasetSummary
from model.output.answers import Page, Ref, RunItem, RunTag, ref
from model.output.lineage import LeftOut, Lookalike
from model.times import duration, rfc3339

T = TypeVar("T")


class Stores:
    """A reader has no `folder`, and so no journal. The `ledger` is in that folder, unless a rebuild has moved it."""

    def __init__(
        self,
        database: Database,
        folder: Path | None,
        conventions: Conventions,
        forget_uses_after: str = FORGET_USES_AFTER,
        ledger: Path | None = None,
    ) -> None:
        self._ledger, self.guard = ledger or (folder and folder / store.FILE), RebuildGuard(database)
        self.forget_uses_after, self.uses = duration(forget_uses_after), Uses(database)
        self.database, self.folder, self.conventions = database, folder, conventions
        self.catalog, self.runs, self.past = Catalog(database), Runs(database), Past(database)
        self.views, self.directory = Views(database, self.catalog), Directory(database)

    def open_journal(self) -> JournalReader:
        if not self.folder:
            raise UnavailableError("this needs the journal, which a reader reaches only through --collector-url")
        return JournalReader(self.folder / format.FILE)

    @contextmanager
    def journal(self) -> Iterator[JournalReader]:
        with self.open_journal() as journal, journal.snapshot():
            yield journal

    @contextmanager
    def ledger(self) -> Iterator[sqlite3.Connection | None]:
        """The projector's state, to read. A reader has none, and a rebuild in place begins by deleting it."""
        if self._ledger and self._ledger.exists():
            with closing(store.read_only(self._ledger)) as db:
                yield db
        else:
            yield None

    def pruned_before(self) -> int | None:
        if not self.folder:
            return self.past.pruned_before()
        with self.journal() as journal:
            moment: int | None = journal.about("prunedBefore")
            return moment


@dataclass
class QueryContext:
    stores: Stores
    scope: Scope
    # Why events may be missing that this process cannot see, since they wait in Kafka or in another's journal.
    waiting_elsewhere: str | None = None
    # Set by a report, whose rows have no place for it.
    left_out: LeftOut | None = None
    _sharing: Sharing = field(default_factory=dict, init=False)

    @cached_property
    def directory(self) -> Directory:
        return self.stores.directory.refreshed()

    def alike(self, dataset: Name) -> dict[Name, tuple[Name, Name, str]]:
        """Its lookalikes, whether or not the token may see them."""
        stores = self.stores
        return Alike(self.directory, stores.views, stores.catalog, stores.uses, self._sharing).to(dataset)

    def lookalikes(self, dataset: Name) -> list[Lookalike]:
        found = self.alike(dataset).items()
        return [
            {**ref(other), "reason": reason}
            for other, (*names, reason) in found
            if self.scope.shows(all(self.scope.allows(name.namespace) for name in (other, *names)))
        ]

    def dataset(self, name: Name) -> DatasetSummary:
        """What is hidden is as unknown as what does not exist."""
        conventions = self.stores.conventions
        above = [dated[0]] if (dated := conventions.dated(plain(name))) else []
        summary = self.stores.catalog.find(name, *above, *conventions.other_names(plain(name)))
        if not summary or not self.scope.allows(summary.name.namespace) or not self.scope.allows(name.namespace):
            raise NotFoundError(f"no event names the dataset {name.name} in {name.namespace}")
        return summary

    def column(self, summary: DatasetSummary, column: str) -> str:
        if (spelled := summary.spelling(column)) in (*summary.columns, *summary.members, *summary.spellings):
            return spelled
        row = self.stores.catalog.dataset(summary.name)
        known = [*summary.others, *(field.name for _, schema in (row.details.read if row else ()) for field in schema)]
        known += (other.partition(".")[0] for other in summary.others)
        known += (used for exposure in summary.exposures for used in exposure.columns or ())
        known += (used for use in self.stores.uses.of([summary.name]).get(summary.name, ()) for used in use.columns)
        # Outside the schema, `id` and `ID` are two columns, even if only past lineage has one of them.
        if column in known or column in self.stores.views.columns_ever(summary.name, column):
            return column
        if (other := Spelling(known)(spelled)) in known:
            return other
        # A schema may give a struct without its members.
        if (struct := summary.struct_of(spelled)) and not any(
            summary.is_member(member, struct) for member in summary.members
        ):
            return spelled
        raise NotFoundError(f"no event names the column {column} of {summary.name.name}")

    def run(self, identifier: str) -> RunRow:
        """By its id, or else the top run with that external id."""
        run = self.stores.runs.find(run_id(identifier))
        if run and not (self.scope.limited and self.scope.hides_any(self.job_of(run.job) or {"namespace": ""})):
            return run
        if found := self.stores.runs.identified(RunFilter(external_id=identifier, namespaces=self.scope.regex()), 1):
            return found[0]
        raise self.unknown_run(identifier)

    def about_run(self, identifier: str, fetch: Callable[[str], T | None]) -> T:
        """Most callers give a run's own id and may see everything, which saves looking it up first."""
        if not self.scope.limited and (found := fetch(run_id(identifier))):
            return found
        if found := fetch(self.run(identifier).id):
            return found
        raise self.unknown_run(identifier)

    def unknown_run(self, identifier: str) -> NotFoundError:
        """A limited token cannot be told whether a run exists, so it gets every reason at once."""
        if self.scope.limited:
            return NotFoundError(f"no event names the run {identifier}, or it was voided, pruned or is hidden from you")
        if self.stores.folder:
            with self.stores.journal() as journal:
                if edit := voided(journal).get(run_id(identifier)):
                    return NotFoundError(
                        f"the run {identifier} was voided by {edit.author} ({edit.reason}); "
                        f"undoing the edit {edit.id} brings it back"
                    )
        pruned = self.stores.pruned_before()
        hint = "" if pruned is None else f"; runs that ended before {rfc3339(pruned)} were pruned"
        return NotFoundError(f"no event names the run {identifier}{hint}")

    def job_of(self, key: int | None) -> Ref | None:
        return job_ref(self.stores.catalog.job_names([key]), key)

    def run_items(self, runs: Sequence[RunRow]) -> list[RunItem]:
        jobs = self.stores.catalog.job_names(run.job for run in runs)
        return [
            {
                "runId": run.id,
                "job": job_ref(jobs, run.job),
                "state": run.state,
                "startedAt": rfc3339(run.at) if run.reported else None,
                "endedAt": None if run.ended is None else rfc3339(run.ended),
                "durationMs": None if run.ended is None else (run.ended - run.at) / 1000,
                "parentRunId": run.parent,
                "user": run.user,
                "error": run.error,
                "externalIds": [{"kind": kind, "id": name} for kind, name in sorted(run.external_ids)],
                "failedSteps": run.failed_steps or 0,
                "failedTests": run.failed_tests or 0,
                "environment": run.environment,
                "commit": run.commit,
                "codeUrl": run.code_url,
                "tags": [*map(_tag, run.tags or ())],
            }
            for run in runs
        ]

    def note_pruning(self, answer: Any, reaching_back_to: int) -> None:
        if (pruned := self.stores.pruned_before()) is not None and reaching_back_to < pruned:
            answer["prunedBefore"] = rfc3339(pruned)


def voided(journal: JournalReader) -> dict[str, Edit]:
    """The runs that are void, each with the edit that says so."""
    standing = in_force(edit for entry in journal.edits() if (edit := edit_in(entry)))
    return {run: edit for edit in standing if edit.action == "void" for run in edit.runs}


def _tag(text: str) -> RunTag:
    key, _, value = text.partition("=")
    return {"key": key, "value": value or None}


def job_ref(names: dict[int | None, Name], key: int | None) -> Ref | None:
    return ref(names[key]) if key in names else None


def cursor_for(place: object) -> str:
    return base64.urlsafe_b64encode(msgspec.msgpack.encode(place)).decode().rstrip("=")


def place_in(cursor: str | None, kind: type[T]) -> T | None:
    try:
        place = msgspec.msgpack.decode(base64.urlsafe_b64decode(cursor + "=="), type=kind) if cursor else None
        if any(type(part) is int and abs(part) >= 2**63 for part in (place if isinstance(place, tuple) else [place])):
            raise ValueError
    except ValueError:
        raise InvalidError("cursor is not one that this route gave") from None
    return place


def page(items: list[T], limit: int, place_of: Callable[[int], object]) -> Page[T]:
    """`items` holds one more than the limit if there is a further page."""
    return {"items": items[:limit], "next": cursor_for(place_of(limit - 1)) if len(items) > limit else None}


def slice_of(items: Sequence[T], limit: int, cursor: str | None) -> Page[T]:
    """A page of a list that had to be worked out whole."""
    start = max(0, place_in(cursor, int) or 0)
    return page(list(items[start : start + limit + 1]), limit, lambda _: start + limit)
