"""A cache bounded by weight, because one facet may be a hundred bytes and the next twenty megabytes."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(Generic[K, V]):
    """Keeps what was used lately, in two generations: a hit is one dict look-up, and threads need no lock.

    Libraries weigh an entry by a function and not by its caller's word, so they need a wrapper as long as this class.
    cachetools then takes four times as long, and cachebox a little longer; both refuse an entry above the capacity.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._weight = 0
        self._young: dict[K, tuple[V, int]] = {}
        self._old: dict[K, tuple[V, int]] = {}

    def get(self, key: K) -> V | None:
        if found := self._young.get(key):
            return found[0]
        if found := self._old.pop(key, None):
            return self.put(key, *found)
        return None

    def put(self, key: K, value: V, weight: int = 1) -> V:
        if self._weight + weight > self._capacity:
            self._old, self._young, self._weight = self._young, {}, 0
        self._young[key] = (value, weight)
        self._weight += weight
        return value

    def discard(self, key: K) -> None:
        self._young.pop(key, None)
        self._old.pop(key, None)

    def clear(self) -> None:
        self._old, self._young, self._weight = {}, {}, 0


def once_per_content(capacity: int) -> Callable[[Callable[[bytes], V]], Callable[[bytes], V]]:
    """Parses repeated bytes once, remembering up to twice `capacity` of them."""

    def decorate(parse: Callable[[bytes], V]) -> Callable[[bytes], V]:
        memo: Memo[bytes, V] = Memo(capacity)

        def remembered(raw: bytes) -> V:
            found = memo.get(raw)
            return memo.put(raw, parse(raw), len(raw) + 200) if found is None else found

        return remembered

    return decorate
