"""Whose a run id is. A limited token can neither add to another team's run nor report in the place of its parent."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from collector.journal.format import packed_run
from model.events.event import Event

# Senders without limits come before all others, and what they report comes before what they only name.
REPORTED, NAMED, BY_LIMITED = range(3)


class Claim(NamedTuple):
    """An event puts a run in a job namespace, by reporting it or by naming it as its parent. The least claim holds."""

    standing: int
    seq: int
    namespace: str


def own_claim(event: Event, seq: int) -> Claim:
    return Claim(BY_LIMITED if event.sender else REPORTED, seq, event.job.namespace if event.job else "")


def parent_claim(event: Event, seq: int, namespace: str) -> Claim:
    return Claim(BY_LIMITED if event.sender else NAMED, seq, namespace)


def named_as_parent(state: sqlite3.Connection, run: str) -> Claim | None:
    row = state.execute("SELECT standing, seq, namespace FROM claims WHERE run = ?", (packed_run(run),)).fetchone()
    return Claim(*row) if row else None


def note_namings(state: sqlite3.Connection, namings: Iterable[tuple[str, Claim]]) -> set[str]:
    """Returns the runs that may have changed hands."""
    query = """INSERT INTO claims VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET standing = ?2, seq = ?3, namespace = ?4 WHERE ?2 < standing"""
    return {run for run, claim in namings if state.execute(query, (packed_run(run), *claim)).rowcount}
