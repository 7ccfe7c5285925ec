"""Keeps answers from a graph that is half built.

The marker node names the projection that the graph belongs to. Once that projection has caught up with the journal,
the projector copies its name to `whole`. So readers see a rebuild just as its own collector does.
"""

from collections.abc import Callable
from typing import TypeVar

from graph.database import Database, TornReadError
from graph.schema import FORMAT
from model import deadline
from model.errors import UpriverError
from model.output.status import Rebuilding, RebuildingError

T = TypeVar("T")
TRIES = 4

_MARKER = """
    MATCH (m:Upriver {key: 1})
    RETURN [CASE WHEN m.whole = m.projection AND m.step >= 0 AND m.format = $format THEN m.projection END,
            coalesce(m.rebuildDone, 0), coalesce(m.rebuildTotal, 0)]"""


class RebuildGuard:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_whole: str | None = None

    def whole_projection(self) -> str:
        """Raises RebuildingError unless the graph is whole now."""
        projection, done, total = self._database.rows(_MARKER, format=FORMAT) or (None, 0, 0)
        self._last_whole = projection
        if projection is None:
            raise RebuildingError(Rebuilding(done=done, total=total))
        return str(projection)

    def ask(self, question: Callable[[], T]) -> T:
        """An answer counts only if one projection was whole before it and after it. So does "not found".

        Neo4j lets a read see a step that commits meanwhile, so a node that it has found may be gone when it looks
        closer. That can fail in any way, and the question is then asked again.
        """
        failures = 0
        self._database.catch_up()
        while True:
            before = self._last_whole or self.whole_projection()
            try:
                answer = question()
            except Exception as error:
                deadline.check()
                failures += 1
                may_be_torn = isinstance(error, TornReadError) or not isinstance(error, UpriverError)
                if self.whole_projection() == before and not (may_be_torn and failures < TRIES):
                    raise
            else:
                if self.whole_projection() == before:
                    return answer
