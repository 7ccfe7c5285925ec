"""Decides when a new graph is whole, and what its marker says until then. `graph/read/rebuilding.py` reads that."""

from typing import Any

from collector.journal.reader import JournalReader
from collector.projector.projector import BATCH_EVENTS


class RebuildProgress:
    def __init__(self, journal: JournalReader) -> None:
        self._journal = journal
        # True until the journal has what Kafka held at the start, which for an empty folder is all of history.
        self.replaying = True
        self.is_whole = False
        self._until: int | None = None

    def start(self, *, is_whole: bool) -> None:
        self.is_whole, self._until = is_whole, None

    def counts(self, complete: int) -> dict[str, Any]:
        total = self._journal.about("events")
        return {"rebuildDone": max(0, total - (self._journal.last() - complete)), "rebuildTotal": total}

    def marker(self, projection: str, complete: int) -> dict[str, Any]:
        """What to set on the marker once the graph has every event up to `complete`."""
        if self.is_whole:
            return {}
        if self._until is None and not self.replaying:
            self._until = self._journal.last()
        # Hours of events may have come meanwhile. The graph is whole when it lags no more than it usually does.
        lag = self._journal.last() - complete
        self.is_whole = self._until is not None and complete >= self._until and lag < BATCH_EVENTS
        return (
            {"whole": projection, "rebuildDone": None, "rebuildTotal": None} if self.is_whole else self.counts(complete)
        )
