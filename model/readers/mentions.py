"""The tables and columns that code names, for code that no parser follows whole, such as PL/pgSQL.

It errs on one side only: a name counts for every table that it could belong to.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from model.datasets.mapping import Table

Parts = tuple[str, ...]
FindTables = Callable[[Parts], Sequence[Table]]

_PART = r'(?:"(?:[^"]|"")++"|`[^`]++`|[^\W\d][\w$]*+)'
_CHAIN = rf"{_PART}(?:\s*+\.\s*+(?:{_PART}|\*))*+"
_TOKEN = re.compile(
    rf"""--[^\n]*+ | /\*.*?\*/
    | (?P<string> [eE]'(?:[^'\\]|\\.|'')*+' | '(?:[^']|'')*+' | \$(?P<tag>[^\W\d]\w*+|)\$.*?\$(?P=tag)\$ )
    | (?P<name> (?:\.\s*+)?{_CHAIN} | \.\s*+\* ) | :: | \$?\d+(?:\.\d+)? | \S""",
    re.VERBOSE | re.DOTALL,
)
_BEFORE_A_TABLE = frozenset({"copy", "from", "join", "table", "update"})
_AFTER_THE_TABLES = frozenset(
    {"for", "group", "having", "into", "limit", "loop", "order", "returning", "select", "set", "values", "where"}
    | {"qualify", "window", "with"}
)
# Only in quotes can one of these be a column.
RESERVED = frozenset({"case", "desc", "end", "from", "group", "limit", "order", "select", "table", "to", "user"})
_TAKES_FROM = frozenset({"extract", "overlay", "substring", "trim"})
_BEFORE_A_STAR = frozenset({",", "all", "distinct", "returning", "select"})


class Token(NamedTuple):
    """`word` is a bare word in lower case, or a mark. A name has `parts`, of which the first is empty in `(a).b`."""

    word: str
    parts: Parts = ()
    string: str = ""


_NOTHING = Token("")


def parts_of(name: str) -> Parts:
    found = re.findall(rf"{_PART}|\*", name)
    parts = (part[1:-1].replace('""', '"') if part[0] == '"' else part.lower().strip("`") for part in found)
    return ("", *parts) if name[0] == "." else tuple(parts)


def tokens_of(code: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(code):
        if name := found["name"]:
            yield Token(name.lower(), parts_of(name))
        elif found["string"]:
            yield Token("", string=found[0])
        elif len(found[0]) < 2 or found[0][:2] not in ("--", "/*"):
            yield Token(found[0])


def names_in(text: str) -> set[Parts]:
    """In any text, whose quotes need not match."""
    return {parts_of(name) for part in (text, text.replace('"', " ")) for name in re.findall(_CHAIN, part)}


@dataclass
class _Level:
    """What is inside one pair of parentheses."""

    opener: str = ""
    places: list[int] = field(default_factory=list)
    lists_tables: bool = False


class Statement:
    """`places` are the tokens that stand where a table does, and `stars` has the places behind each `*`."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens, self.words = tokens, {token.word for token in tokens}
        self.places: list[int] = []
        self.stars: list[list[int]] = []
        levels, expects_table = [_Level()], False
        for at, (word, parts, _) in enumerate(tokens):
            level = levels[-1]
            if word in ("(", "["):
                is_join = expects_table and level.lists_tables and self.word(at - 1) != "using"
                levels.append(_Level("", level.places, True) if is_join else _Level(self.word(at - 1)))
                expects_table = is_join
            elif word in (")", "]"):
                levels, expects_table = levels[:-1] or levels, False
            elif word == "*" and self._is_star(at) and level.opener != "exists":
                self.stars.append(self.places if self.word(at - 1) == "returning" else level.places)
            elif self._leads_to_a_table(at, level):
                expects_table, level.lists_tables = True, level.lists_tables or word in ("from", "join", "using")
            elif word in _AFTER_THE_TABLES:
                expects_table, level.places = False, [] if word == "select" else level.places
                level.lists_tables &= self.word(at + 1) == "ordinality"
            elif expects_table and word not in ("lateral", "only"):
                expects_table = False
                for places in (self.places, level.places) if parts else ():
                    places.append(at)

    def at(self, place: int) -> Token:
        return self.tokens[place] if 0 <= place < len(self.tokens) else _NOTHING

    def word(self, place: int) -> str:
        return self.at(place).word

    def _is_star(self, at: int) -> bool:
        return self.word(at - 1) in _BEFORE_A_STAR or self.word(at + 1) in (",", "from", "into")

    def _leads_to_a_table(self, at: int, level: _Level) -> bool:
        match self.word(at), self.word(at - 1):
            case "from", before:
                return before != "distinct" and level.opener not in _TAKES_FROM
            case "update", before:
                return before not in ("do", "for", "key", "then")
            case "into", before:
                return before in ("insert", "merge")
            case "using", _:
                return bool(self.words & {"delete", "merge"})
            case ",", _:
                return level.lists_tables
            case word, _:
                return word in _BEFORE_A_TABLE

    def alias(self, place: int) -> int:
        """Where that of the table at this place would be."""
        return place + 1 + (self.word(place + 1) == "as")

    def takes_by_position(self, place: int) -> bool:
        """Whether every column of the table at this place counts, although none is named."""
        before = self.word(place - 1 - (self.word(place - 1) == "only"))
        if before == "into" and self.word(place - 2) == "merge":
            return any(self.word(at) == "insert" and self.word(at + 1) == "values" for at in range(len(self.tokens)))
        if before in ("copy", "into"):
            after = place + 1 + 2 * (self.word(place + 1) == "as")
            is_listed = self.word(after) == "(" and self.word(after + 1) not in ("select", "values", "with")
            return not is_listed and self.word(after) != "default"
        if before == "table":
            return self.word(place - 2) not in ("alter", "create", "drop", "lock", "on", "truncate")
        alias = self.alias(place)
        is_alias = self.at(alias).parts and self.word(alias) not in ("join", "on", "set", "using", *_AFTER_THE_TABLES)
        return bool(is_alias) and self.word(alias + 1) == "(" and self.word(alias + 2) != "select"


def statements_of(code: str) -> list[Statement]:
    return [Statement([*tokens]) for ends, tokens in groupby(tokens_of(code), lambda t: t.word == ";") if not ends]


def tables_named(code: str) -> set[Parts]:
    """What stands where a table does, but for functions and the code's own CTEs."""
    found = set()
    for each in statements_of(code):
        before_a_cte = (at for at, token in enumerate(each.tokens) if token.word == "as")
        defined = {each.at(at - 1).parts for at in before_a_cte if each.word(at + 1) in ("(", "materialized", "not")}
        tables = (at for at in each.places if each.word(at + 1) != "(" or each.word(at - 1) in ("copy", "into"))
        found |= {each.at(at).parts for at in tables} - defined
    return found


class Needs:
    """The columns that code may need of each table. `rows` are names for a table's rows, such as a trigger's NEW."""

    def __init__(
        self,
        statements: Sequence[Statement],
        find: FindTables,
        rows: Mapping[str, Sequence[Table]] | None = None,
        in_hand: Iterable[Table] = (),
    ) -> None:
        self.columns: dict[Table, set[str]] = defaultdict(set)
        self._find, self._rows = find, rows or {}
        # A variable may hold a row of any table that the code names, as a type or in a query.
        named = (table for each in statements for token in each.tokens if token.parts for table in find(token.parts))
        self._in_hand = {*in_hand, *named, *(table for tables in self._rows.values() for table in tables)}
        for statement in statements:
            self._read(statement)

    def _tables(self, parts: Parts) -> Sequence[Table]:
        return self._rows[parts[0]] if len(parts) == 1 and parts[0] in self._rows else self._find(parts)

    def add(self, tables: Iterable[Table], names: Collection[str]) -> None:
        for table in tables:
            if columns := {column for column in table.columns if column in names or "*" in names}:
                self.columns[table] |= columns

    def _read(self, statement: Statement) -> None:
        placed = {at: self._tables(statement.at(at).parts) for at in statement.places}
        bound: dict[str, list[Table]] = defaultdict(list)
        for at, tables in placed.items():
            for name in statement.at(at).parts[-1:] + statement.at(statement.alias(at)).parts[:1]:
                bound[name] += tables
            self.add(tables, "*" * statement.takes_by_position(at))
        self.add((table for places in statement.stars for at in places for table in placed[at]), "*")
        listed = [table for tables in placed.values() for table in tables]
        for table in listed:
            self.columns.setdefault(table, set())
        if "natural" in statement.words:
            shared = Counter(column for table in listed for column in table.columns)
            self.add(listed, {column for column, count in shared.items() if count > 1})
        names = {at for at, token in enumerate(statement.tokens) if token.parts}
        taken = {place for at, tables in placed.items() if tables for place in (at, statement.alias(at))}
        for at in names - taken:
            self._read_name(statement, at, listed, bound)

    def _read_name(self, statement: Statement, at: int, listed: list[Table], bound: dict[str, list[Table]]) -> None:
        *above, name = parts = statement.at(at).parts
        before = statement.word(at - 1)
        if before in ("::", "like") or (before == "as" and statement.word(at + 1) == ")"):
            self.add(self._find(parts), "*")
        if not above:
            is_column = any(name in table.columns for table in listed)
            self.add(listed if before != "as" and statement.word(at) not in RESERVED else (), [name])
            self.add(() if is_column or before in ("as", "of") else bound.get(name, ()), "*")
        elif above[-1] in bound or above[-1] in self._rows:
            self.add([*bound.get(above[-1], ()), *self._rows.get(above[-1], ())], [name])
        elif statement.word(at + 1) == "%" and (typed := self._find(tuple(above))):
            self.add(typed, [name])
        elif name != "*" or not listed or not above[-1]:
            self.add(self._in_hand, parts[1:])
