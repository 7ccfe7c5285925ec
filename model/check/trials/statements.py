"""Compares the statements of two trials that are no read or write, such as ALTER TABLE and SET."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress

from model.check.records import Uncertainty
from model.check.trials.actions import Action, Trial
from model.check.trials.runs import Renames
from model.errors import InvalidError
from model.sql.lexing import Lexed
from model.sql.parsing import dialect_named, explaining_failures, parse

# A trial's actions in their order, each with what it has in common with its twin in the other trial.
_Keyed = dict[Action, Hashable]


def compare_statements(base: Trial, head: Trial, renames: Renames) -> tuple[list[Action], list[Uncertainty]]:
    """Gives the new ones that the review of scripts can judge. Any other that comes, goes or moves is a doubt."""
    ran = (head.programs if base.programs & head.programs else base.programs | head.programs) - head.failures.keys()
    old, new = ({action: _key(action, renames) for action in trial.actions} for trial in (base, head))
    added, gone = list(_only_in(new, old)), list(_only_in(old, new))
    judged = [action for action in added if _is_plain_sql(action) and action.target not in head.targets]
    doubted = [(action, "is new") for action in added if action not in judged]
    doubted += [(action, "has gone") for action in gone if action.program in ran]
    old, new = (
        {s: key for s, key in side.items() if s.program in ran and s not in added + gone} for side in (old, new)
    )
    moved = (s for s in new if s.kind == "statement" and _around(s, new[s], old, new) != _around(s, new[s], new, old))
    doubted += [(action, "has other actions around it") for action in moved]
    return judged, [Uncertainty("uncompared", f"{s.place}: {s.code} {what}; review it yourself") for s, what in doubted]


def _key(action: Action, renames: Renames) -> Hashable:
    """A statement's layout and comments do not count, but the spaces in its strings do."""
    text = renames.text(action.code or "") if action.kind == "statement" else ""
    with suppress(InvalidError), explaining_failures():
        if text and (source := Lexed(text, dialect_named(action.dialect))).tokens:
            text = source.without_comments(source.tokens)
    return action.kind, action.target, text


def _only_in(own: _Keyed, other: _Keyed) -> Iterator[Action]:
    left = Counter(other.values())
    for action, key in own.items():
        left[key] -= 1
        if left[key] < 0 and action.kind == "statement":
            yield action


def _around(statement: Action, key: Hashable, own: _Keyed, other: _Keyed) -> list[Counter[Hashable]]:
    """What happens to its table before it, between its repeats, and after it.

    One that names no table may bear on all that its program does in both trials.
    """
    in_both, is_apart = set(other.values()), any(action.program == statement.program for action in own)
    found = [Counter[Hashable]()]
    for action, its in own.items():
        if its == key:
            found.append(Counter())
        elif statement.target:
            found[-1][its] += statement.target in (action.target, *action.sources)
        else:
            found[-1][its] += its in in_both and (action.program == statement.program or not is_apart)
    return found


def _is_plain_sql(action: Action) -> bool:
    with suppress(InvalidError), explaining_failures():
        return {parsed.role for parsed in parse(action.code or "", action.dialect)} == {"data"}
    return False
