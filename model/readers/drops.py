"""What stands in the way of a DROP in Postgres, worked out from `pg_depend` as Postgres does it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

PG_CLASS = 1259
_NORMAL = "n"


class Thing(NamedTuple):
    """A row of a system `catalog`. A relation's `column` is 0 for the whole of it."""

    catalog: int
    oid: int
    column: int = 0


class Obstacle(NamedTuple):
    """It `is_part` of the relation if it would go with the whole of that."""

    thing: Thing
    relation: int
    column: int
    is_part: bool


def obstacles(dependencies: Iterable[tuple[Thing, Thing, str]], relations: Iterable[int]) -> Iterator[Obstacle]:
    """Some things go along with a column, as its indexes do. All else that depends on any of those is in the way."""
    dependents: dict[Thing, list[tuple[Thing, str]]] = defaultdict(list)
    columns: dict[Thing, set[Thing]] = defaultdict(set)
    for dependent, needed, kind in dependencies:
        whole = needed._replace(column=0)
        # A generated column goes along before Postgres 15, which is no less a loss.
        for each in {needed, whole}:
            dependents[each].append((dependent, _NORMAL if dependent.column else kind))
        columns[whole].add(needed)

    for whole in (Thing(PG_CLASS, relation) for relation in relations):
        parts = _drop(whole, dependents)[0]
        for start in {whole, *columns[whole]}:
            for thing in _drop(start, dependents)[1]:
                is_part = thing._replace(column=0) in parts
                yield from [Obstacle(thing, whole.oid, start.column, is_part)] if start.column or not is_part else ()


def _drop(start: Thing, dependents: dict[Thing, list[tuple[Thing, str]]]) -> tuple[set[Thing], set[Thing]]:
    """What goes along, and what is in the way."""
    along, in_the_way, waiting = {start}, set(), [start]
    while waiting:
        for dependent, kind in dependents.get(waiting.pop(), ()):
            if kind == _NORMAL:
                in_the_way.add(dependent)
            elif dependent not in along:
                along.add(dependent)
                waiting.append(dependent)
    return along, in_the_way - along
