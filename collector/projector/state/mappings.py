"""Mappings and their transforms. Each is stored once, by content, and exists while something points at it."""

from collections import Counter
from typing import NamedTuple

from collector.projector.state.store import ProjectorState
from graph.schema import mapping_body, mapping_in
from model.cache import Memo
from model.datasets.mapping import Mapping
from model.lineage.transforms import Transform, transforms
from model.lineage.views import Indexed


class Turnover(NamedTuple):
    """A mapping that came (`change` is 1) or went (-1), with the transforms that came or went with it."""

    change: int
    key: int
    mapping: Mapping
    own: dict[int, Transform]
    shared: list[int]


class Mappings:
    def __init__(self, state: ProjectorState) -> None:
        self._state = state
        self._cached: Memo[int, Indexed] = Memo(15_000)
        self._uses: Counter[int] = Counter()
        self._offered: dict[int, Mapping] = {}

    def __getitem__(self, key: int) -> Indexed:
        if indexed := self._cached.get(key):
            return indexed
        return self._remember(key, mapping_in(self._state.one("SELECT body FROM mappings WHERE key = ?", key)))

    def use(self, key: int, mapping: Mapping) -> None:
        self._uses[key] += 1
        self._offered[key] = mapping

    def release(self, key: int) -> None:
        self._uses[key] -= 1

    def settle(self) -> list[Turnover]:
        """Those that came are first, so that a transform which both share stays. Those that went last until `purge`."""
        changes = [
            (change, key) for key, more in self._uses.items() if more and (change := self._state.count(key, more))
        ]
        turnover = []
        for change, key in sorted(changes, reverse=True):
            if change > 0:
                self._state.execute("INSERT INTO mappings VALUES (?, ?)", (key, mapping_body(self._offered[key])))
                self._remember(key, self._offered[key])
            parts = transforms(mapping := self[key].mapping)
            turned = self._state.count_each(parts, change)
            own = {part: transform for part, transform in parts.items() if part in turned}
            turnover.append(Turnover(change, key, mapping, own, [part for part in parts if part not in own]))
        self._uses.clear()
        self._offered.clear()
        return turnover

    def purge(self, key: int) -> None:
        self._state.execute("DELETE FROM mappings WHERE key = ?", (key,))

    def _remember(self, key: int, mapping: Mapping) -> Indexed:
        return self._cached.put(key, Indexed(mapping), 10 + len(mapping.flows) + len(mapping.schema))
