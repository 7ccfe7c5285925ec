"""The values that a plan's identity is made of. Two terms are equal only if they surely mean the same.

Rows are a set of sources and conditions, as in the relational calculus. Each source has a variable, and a column is a
term over such variables. `bound` gives them names that do not depend on the order in which a query was written.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import blake2b

from model.plan.algebra import bottom_up

UNORDERED = frozenset({"and", "or", "=", "same", "+", "*", "set", "rows", "either", "by branch", "equal", "all equal"})
# These are null where any input is.
STRICT = frozenset({"strict", "not", "truth", "=", "<", "<=", "float <", "float <=", "+", "-", "*", "cast", "widened"})
# These are null where all their values are, which start at this input.
CHOICES = {"if": 1, "coalesce": 0, "and": 0, "or": 0}
# The first input of these is the variable of a source, and they are null where that has no row.
OF_A_SOURCE = frozenset({"column", "rest", "matched", "aggregate", "element", "after", "in branch"})

_SHAPED_AS_THEIR_VALUE = frozenset({"after", "in branch", "matched", "widened"})
_NOTHING: "frozenset[Term]" = frozenset()


class Term(bytes):
    """Its bytes are a digest of all that it holds, so that sets of terms hash and compare them without running Python.

    `shape` is what is left without variables and rows, so a changed filter does not change that of a sum.
    `free` are its variables. It is null wherever an outer join finds no row for one of its `nulls`.
    """

    operator: str
    inputs: "tuple[Term, ...]"
    text: str
    type: str | None
    binds: "frozenset[Term]"
    shape: int
    free: "frozenset[Term]"
    nulls: "frozenset[Term]"
    height: int
    volatile: bool

    def __new__(
        cls,
        operator: str,
        inputs: "Iterable[Term]" = (),
        text: str = "",
        type: str | None = None,
        binds: "frozenset[Term]" = _NOTHING,
    ) -> "Term":
        parts = tuple(sorted(inputs) if operator in UNORDERED else inputs)
        head = _head(operator, len(parts), text, type)
        term = bytes.__new__(cls, blake2b(b"".join((head, *parts)), digest_size=16).digest())
        term.operator, term.inputs, term.text, term.type, term.binds = operator, parts, text, type, binds
        free, height, volatile = [], int(text) if binds else 0, operator in ("volatile", "opaque")
        for part in parts:
            if part.free:
                free.append(part.free)
            if part.height > height:
                height = part.height
            volatile |= part.volatile
        term.free = frozenset({term}) if operator in ("variable", "parameter") else _all(free)
        term.free = term.free - binds if binds else term.free
        term.shape, term.nulls = _shape(operator, head, parts), _nulls(operator, parts)
        term.height, term.volatile = height, volatile
        return term

    def __repr__(self) -> str:
        return f"({' '.join(filter(None, [self.operator, self.text, *map(repr, self.inputs)]))})"

    __str__ = __repr__

    def over(self, inputs: "Iterable[Term]") -> "Term":
        return Term(self.operator, inputs, self.text, self.type, self.binds)


@lru_cache(maxsize=1024)
def _head(operator: str, inputs: int, text: str, type: str | None) -> bytes:
    return blake2b(f"{operator} {inputs} {text!a} {type!a}".encode(), digest_size=16).digest()


def _number(digest: bytes) -> int:
    """Python's hash of bytes or text differs from process to process, and so would an order that rests on it."""
    return int.from_bytes(digest[:7])


def _shape(operator: str, head: bytes, parts: tuple[Term, ...]) -> int:
    if operator in ("rows", "variable"):
        return 0
    if operator in _SHAPED_AS_THEIR_VALUE:
        return parts[-1].shape
    if operator == "by branch":
        return sum({part.shape for part in parts if part.inputs[1].text != "NULL"})
    shapes = [part.shape for part in parts]
    return hash((_number(head), *(sorted(shapes) if operator in UNORDERED else shapes)))


def _nulls(operator: str, parts: tuple[Term, ...]) -> frozenset[Term]:
    if operator in OF_A_SOURCE:
        return parts[0].free
    if operator in STRICT or operator in ("equal", "all equal", "by branch"):
        return _all([part.nulls for part in parts])
    if operator in CHOICES:
        values = [part.nulls for part in parts[CHOICES[operator] :] if (part.text, part.type) != ("NULL", None)]
        return frozenset.intersection(*values) if values else _NOTHING
    return _NOTHING


def _all(sets: list[frozenset[Term]]) -> frozenset[Term]:
    return sets[0] if len(sets) == 1 else _NOTHING.union(*sets) if sets else _NOTHING


def variables(terms: Iterable[Term]) -> frozenset[Term]:
    return frozenset(each for each in _all([term.free for term in terms]) if each.operator == "variable")


def parts(terms: Iterable[Term], enters: Callable[[Term], object] = lambda _: True) -> Iterator[Term]:
    return bottom_up(terms, lambda term: term.inputs if enters(term) else ())


def replaced(
    terms: Collection[Term], changes: Mapping[Term, Term], rebuild: Callable[[Term, list[Term]], Term] = Term.over
) -> list[Term]:
    """What is replaced must have a variable, as nothing else is looked at."""
    touched, done = _all([term.free for term in changes]), dict(changes)

    def below(term: Term) -> list[Term]:
        return [] if touched.isdisjoint(term.free) else [part for part in term.inputs if part.free]

    for term in bottom_up(terms, below, changes):
        if not done.keys().isdisjoint(term.inputs):
            done[term] = rebuild(term, [done.get(part, part) for part in term.inputs])
    return [done.get(term, term) for term in terms]


def uses_only(terms: Iterable[Term], among: frozenset[Term], allowed: Callable[[Term], bool]) -> bool:
    """Whether these variables occur nowhere but in allowed terms."""
    reached = parts(terms, lambda term: not among.isdisjoint(term.free) and not allowed(term))
    return not any(term in among for term in reached)


def bound(body: Term, own: frozenset[Term]) -> Term:
    """With these variables named by their kind and their role. Any naming is sound; a good one is quiet.

    The names hold a number above that of any term inside, so that they cannot be confused with its variables.
    """
    level, ranks = str(body.height + 1), Counter[str | None]()
    ordered = sorted(own & body.free, key=lambda each: int(each.text))
    if len({each.type for each in ordered}) < len(ordered):
        ordered.sort(key=_roles(body, own).__getitem__)
    names = {}
    for each in ordered:
        ranks[each.type] += 1
        names[each] = Term("variable", (), f"{level}.{ranks[each.type]}", each.type)
    return Term("for", replaced([body], names), level, binds=frozenset(names.values()))


def _roles(body: Term, own: frozenset[Term]) -> dict[Term, int]:
    """Colour refinement: a variable's colour is a hash of all the places in which it stands."""
    terms = list(parts([body], lambda term: term.free))
    roles = {each: _number(_head("", 0, "", each.type)) for each in own & body.free}
    while True:
        looks: dict[Term, int] = {}
        for term in terms:
            if term.inputs and term.free:
                below = [looks[part] for part in term.inputs]
                head = _number(_head(term.operator, 0, term.text, None))
                looks[term] = hash((head, *(sorted(below) if term.operator in UNORDERED else below)))
            else:
                looks[term] = roles.get(term, 0) if term.free else _number(term)
        places: dict[Term, int] = defaultdict(int)
        for term in reversed(terms):
            for position, part in enumerate(term.inputs if term.free else ()):
                places[part] += hash((places[term], looks[term], term.operator in UNORDERED or position))
        finer = {each: hash((role, places[each])) for each, role in roles.items()}
        if len(set(finer.values())) in (len(roles), len(set(roles.values()))):
            return finer
        roles = finer
