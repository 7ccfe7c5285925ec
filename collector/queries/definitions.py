"""Which datasets are views, and of what, as the graph has it."""

from collections.abc import Collection

from collector.queries.context import Stores
from model.datasets.names import name_key
from model.runs.through_views import Definition, ViewDefinitions
from model.runs.writes import VIEWS, Write
from model.times import FOREVER

# How many writes of a view are read from before the time in question, and how many of its declarations.
LOOK_BACK = 20


def view_definitions(stores: Stores, since: int) -> ViewDefinitions:
    """For reads from a moment on."""
    return ViewDefinitions(_Catalog(stores, since))


class _Catalog:
    def __init__(self, stores: Stores, since: int) -> None:
        self._stores, self._since = stores, since
        self.views_among, self.views_over = stores.past.views_among, stores.past.views_over

    def definitions(self, views: Collection[int]) -> dict[int, list[Definition]]:
        past = self._stores.past
        fetched = (
            past.latest_writes(dict.fromkeys(views, self._since - 1), LOOK_BACK),
            past.writes_since(views, self._since),
            past.latest_writes(dict.fromkeys(views, FOREVER), LOOK_BACK, "DECLARED"),
        )
        writes = [write for found in fetched for listed in found.values() for write in listed if _decides(write)]
        mappings = self._stores.views.mappings({write.mapping for write in writes if write.form in VIEWS})
        definitions: dict[int, list[Definition]] = {}
        for write in writes:
            sources = mappings[write.mapping].sources if write.mapping in mappings else ()
            # A definition whose sources are not known is no proof against the one before it.
            if sources or write.form not in VIEWS:
                definitions.setdefault(write.dataset, []).append(Definition(write, frozenset(map(name_key, sources))))
        return definitions


def _decides(write: Write) -> bool:
    """Whether it makes the dataset a view, or shows that it is none."""
    return write.status == "settled" and (write.form in VIEWS or write.mode in ("overwrite", "drop"))
