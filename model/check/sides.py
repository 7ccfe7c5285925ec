"""Which rows and columns differ between two queries, going by the identities of their plans."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from model.datasets.mapping import Flow
from model.plan import algebra as plan
from model.plan.identity import Form, Identity
from model.plan.terms import Term, parts

LONGEST_TEXT = 300


class Side:
    """The rows of a query, and its `value` for each name of a column."""

    def __init__(self, rows: plan.Relation, value: Callable[[str], plan.Expression | None], identity: Identity) -> None:
        self.rows, self.value, self.identity = rows, value, identity
        self._identities: dict[tuple[str, ...], Form] = {}

    def _query(self, names: Sequence[str]) -> plan.Query:
        return plan.Query(self.rows, tuple(self.value(name) or plan.NULL for name in names))

    def of(self, names: Sequence[str]) -> Form:
        if (key := tuple(names)) not in self._identities:
            self._identities[key] = self.identity.of(self._query(names))
        return self._identities[key]

    def terms(self, names: Sequence[str]) -> dict[str | None, Term]:
        """As they are written. That of None is the rows."""
        return dict(zip((None, *names), self.identity.as_written(self._query(names)), strict=True))

    def text(self, term: Term) -> str | None:
        written = self.identity.written.get(term.shape)
        return (
            str(written) if written and term.operator != "rows" else term.text if term.operator == "literal" else None
        )


def differing(before: Side, after: Side, names: list[str]) -> dict[str | None, tuple[Term, Term]]:
    """The columns that differ, and None if the rows do. Unless they do, the other columns are the same together."""
    old, new = before.terms(names), after.terms(names)

    def are_equal(columns: list[str]) -> bool:
        """To rewrite costs most, and a change leaves most columns as they were written."""
        return all(old[name] == new[name] for name in (None, *columns)) or before.of(columns) == after.of(columns)

    if are_equal(names):
        # Without rows all values are the same, but a reader still sees their types.
        retyped = (name for name in names if old[name].type and new[name].type and old[name].type != new[name].type)
        return {name: (old[name], new[name]) for name in retyped if before.of(names).is_empty}
    if are_equal([]):
        same = [None, *_equal_together(are_equal, [], names)]
    else:
        same = [name for name in names if old[name].shape == new[name].shape]
    return {name: (old[name], new[name]) for name in old if name not in same}


def _equal_together(are_equal: Callable[[list[str]], bool], known: list[str], names: list[str]) -> list[str]:
    """The known columns, and as many of the others as stay equal beside them."""
    if are_equal([*known, *names]):
        return [*known, *names]
    if not (half := len(names) // 2):
        return known
    return _equal_together(are_equal, _equal_together(are_equal, known, names[:half]), names[half:])


def texts(before: Side, old: Term, after: Side, new: Term, *, with_rows: bool) -> tuple[str | None, str | None]:
    """The smallest pieces of SQL that only one side has."""
    for deep in (with_rows, True):
        was, now = (
            "; ".join(dict.fromkeys(_only_in(*sides, deep=deep))) for sides in ((before, old, new), (after, new, old))
        )
        if was != now:
            return was or before.text(old), now or after.text(new)
    return before.text(old), after.text(new)


def _only_in(side: Side, term: Term, other: Term, *, deep: bool) -> Iterator[str]:
    """Unless it looks `deep`, it stays out of the rows that an aggregate or a subquery is over."""

    def enters(each: Term) -> bool:
        return deep or term.operator == "rows" or each.operator != "rows"

    shared, explained = {each.shape for each in parts([other], enters)}, set[Term]()
    for each in parts([term], enters):
        if each.operator not in ("rows", "opaque") and any(part in explained for part in each.inputs):
            explained.add(each)
        elif each.shape not in shared and each.operator not in ("column", "literal") and (text := side.text(each)):
            explained.add(each)
            yield text


def successor(column: str, before: Side, after: Side, new: Sequence[str]) -> str | None:
    """Among new columns, one that is made as the lost one was."""
    if not new:
        return None
    shape = before.terms([column])[column].shape
    return next((name for name, term in after.terms(new).items() if name and term.shape == shape), None)


def differing_edges(
    before: Sequence[Flow], after: Sequence[Flow], columns: Sequence[str]
) -> Iterator[tuple[str | None, str | None, str | None]]:
    """Without any code, only which column feeds which can be compared. Gives each column, or None, with its sources."""
    old, new = _sources_by_column(before), _sources_by_column(after)
    for column in (None, *columns) if before else ():
        was, now = (side.get(column and column.lower(), {}) for side in (old, new))
        if was.keys() != now.keys() and (was or column is None):
            yield column, ", ".join(sorted(was.values())) or None, ", ".join(sorted(now.values())) or None


def _sources_by_column(flows: Sequence[Flow]) -> dict[str | None, dict[object, str]]:
    """Engines differ in what they call a value and what an influence, so only which columns matter at all is kept."""
    found: dict[str | None, dict[object, str]] = {}
    for flow in flows:
        column, source = flow.column and flow.column.lower().partition(".")[0], flow.source_column.partition(".")[0]
        found.setdefault(column, {})[flow.source, source.lower()] = f"{flow.source.name}.{source}"
    return found


def cut(*given: str | None) -> list[str | None]:
    """Each on one line, and from just before the place where they begin to differ."""
    lines = [" ".join((text or "").split()) for text in given]
    shared = sum(1 for _ in takewhile(lambda letters: len(set(letters)) == 1, zip(*lines, strict=False)))
    start = max(0, shared - LONGEST_TEXT // 3) if max(map(len, lines)) > LONGEST_TEXT else 0
    shown = ("…" * bool(start) + line[start:] for line in lines)
    return [(line if len(line) <= LONGEST_TEXT else line[: LONGEST_TEXT - 1] + "…") or None for line in shown]
