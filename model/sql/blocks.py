"""Finds the plain statements of a script, inside its procedures, blocks, branches and loops.

Every branch is taken and every loop runs once, since lineage is what may flow. Every word is in some piece, so that
the check sees a change to it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from sqlglot.tokenizer_core import Token

from model.sql.boundaries import NEEDS_NO_SEMICOLONS, VERBS, end_of
from model.sql.lexing import STRINGS, Lexed, closing

_ROUTINES = frozenset({"FUNCTION", "MACRO", "PACKAGE", "PROC", "PROCEDURE", "RULE", "TASK", "TRIGGER"})
_OTHER_OBJECTS = frozenset({"(", ";", "AS", "DATABASE", "INDEX", "ROLE", "SCHEMA", "SEQUENCE", "TABLE", "USER", "VIEW"})
_TRANSACTION = frozenset(
    {"", ";", "DEFERRED", "DISTRIBUTED", "EXCLUSIVE", "IMMEDIATE", "ISOLATION", "READ", "TRAN", "TRANSACTION", "WORK"}
)
_BLOCK_OPTIONS = frozenset({"ATOMIC", "CATCH", "NOT", "TRY"})
_CONDITIONS = frozenset({"CASE", "ELSEIF", "ELSIF", "FOR", "FOREACH", "IF", "UNTIL", "WHEN", "WHILE"})
_CONDITION_ENDS = frozenset({"DO", "END", "LOOP", "THEN"})
_ENDS_OF_CONTROL = frozenset({"CASE", "FOR", "IF", "LOOP", "REPEAT", "WHILE"})
_PARAMETER_MODES = frozenset({"IN", "INOUT", "OUT", "VARIADIC"})
# In these, one DECLARE heads any number of declarations, up to BEGIN.
_HAS_SECTIONS = frozenset({"oracle", "snowflake"})
_HAS_SECTIONS_IN_BODIES = frozenset({"", "postgres", "redshift"})


class Surroundings(NamedTuple):
    """What a statement's place in its script says of it."""

    # In a definition, such as a procedure's, which stores statements and runs none.
    is_stored: bool = False
    # In a block of a procedural language.
    is_procedural: bool = False
    variables: frozenset[str] = frozenset()
    # The variables that may hold values from tables.
    loaded: frozenset[str] = frozenset()


class Piece(NamedTuple):
    """A plain statement, something `unfollowed` with the reason, or words that decide which statements run."""

    source: Lexed
    tokens: list[Token]
    surroundings: Surroundings
    unfollowed: str | None = None
    is_control: bool = False


@dataclass
class _Block:
    """A routine is `awaiting` its one statement, which may be a BEGIN."""

    state: Literal["awaiting", "declaring", "open"]
    outside: Surroundings
    is_followed: bool = True


class Splitter:
    def __init__(self, source: Lexed, body_in: Surroundings | None = None) -> None:
        """`body_in` is given for the text of a routine's body."""
        self.source, self.words, self.at = source, source.words, 0
        self.is_tsql = source.dialect in NEEDS_NO_SEMICOLONS
        self.is_body = body_in is not None
        self.surroundings = body_in._replace(is_procedural=True) if body_in else Surroundings()
        self.blocks: list[_Block] = []

    def pieces(self) -> Iterator[Piece]:
        while self.at < len(self.words):
            is_followed = all(block.is_followed for block in self.blocks)
            start, is_in_block = self.at, self.is_tsql or bool(self.blocks) or self._word() != "END"
            if not self._pass_structure():
                yield from (piece if is_followed else piece._replace(is_control=True) for piece in self._next())
            elif self.words[start] != ";":  # Outside a block, END commits.
                yield self._piece(self.source.tokens[start : self.at])._replace(is_control=is_in_block)

    def _word(self, ahead: int = 0) -> str:
        return self.words[self.at + ahead] if self.at + ahead < len(self.words) else ""

    def _is(self, state: str) -> bool:
        return bool(self.blocks) and self.blocks[-1].state == state

    def _pass_structure(self) -> bool:
        """Moves past a word that only gives the script its shape."""
        word = self._word()
        if word == ";":
            while self.blocks and self.source.tokens[self.at].start in self.source.batch_ends:
                self._close()
        elif word == "BEGIN" and self._word(1) not in _TRANSACTION:
            self._open("open")
            while self._word(1) in _BLOCK_OPTIONS:
                self.at += 1
        elif word == "END":
            self._end()
        elif word == "DECLARE" and self._has_sections():
            self._open("declaring")
        elif label := self._label_length():
            self.at += label - 1
        elif word not in ("ELSE", "EXCEPTION", "LOOP", "REPEAT"):
            return False
        self.at += 1
        return True

    def _has_sections(self) -> bool:
        dialect = self.source.dialect
        return dialect in _HAS_SECTIONS or (self.is_body and dialect in _HAS_SECTIONS_IN_BODIES)

    def _label_length(self) -> int:
        if self.words[self.at : self.at + 2] == ["<", "<"]:
            return 5
        is_labelled = self.is_tsql or self._word(2) in ("BEGIN", "FOR", "LOOP", "REPEAT", "WHILE")
        return 2 if self._word(1) == ":" and is_labelled else 0

    def _open(self, state: Literal["declaring", "open"]) -> None:
        if self.blocks and not self._is("open"):
            self.blocks[-1].state = state
        elif not self.is_tsql:  # There a procedure lasts until its batch ends, whatever blocks it has.
            self.blocks.append(_Block(state, self.surroundings))
            self.surroundings = self.surroundings._replace(is_procedural=True)

    def _close(self) -> None:
        self.surroundings = self.blocks.pop().outside

    def _end(self) -> None:
        if self.is_tsql:
            self.at += self._word(1) in _BLOCK_OPTIONS
            return
        if self.blocks and self._word(1) not in _ENDS_OF_CONTROL:
            self._close()
        while self._word(1) not in VERBS | {";", "END"} and self.at + 1 < len(self.words):
            self.at += 1

    def _next(self) -> list[Piece]:
        if kind := self._routine_kind():
            return self._routine(kind)
        if self._word() in _CONDITIONS:
            return self._condition()
        if self._word() == "DECLARE" and self._word(2) == "HANDLER":
            return [self._control(self._take(end_of(self.source, self.at, VERBS | {"BEGIN", "SET"})))]
        pieces = self._statement(self.at, self._take(end_of(self.source, self.at)))
        if self._is("awaiting"):
            self._close()
        return pieces

    def _take(self, end: int) -> list[Token]:
        start, self.at = self.at, end
        return self.source.tokens[start:end]

    def _piece(self, tokens: list[Token], unfollowed: str | None = None) -> Piece:
        return Piece(self.source, tokens, self.surroundings, unfollowed)

    def _control(self, tokens: list[Token]) -> Piece:
        return Piece(self.source, tokens, self.surroundings, is_control=True)

    def _condition(self) -> list[Piece]:
        word, start = self._word(), self.at
        tokens = self._take(end_of(self.source, start, () if self.is_tsql else _CONDITION_ENDS))
        if not self.is_tsql and self._word() not in _CONDITION_ENDS:
            return [self._piece(tokens)]
        self.at += not self.is_tsql and self._word() != "END"
        if word in ("FOR", "FOREACH") and len(tokens) > 1:
            self._declare({tokens[1].text}, is_loaded=True)
        # Catching an error, and asking whether a table is there to be dropped, move no data.
        is_idle = word == "WHEN" or "DROP" in (self._word(), self._word(self._word() == "BEGIN"))
        return [
            self._control(tokens) if is_idle else self._piece(tokens, "every branch is taken, whatever the condition")
        ]

    def _statement(self, start: int, tokens: list[Token]) -> list[Piece]:
        words = self.words[start : start + len(tokens)]
        if words[0] == "DO" or words[:2] == ["EXECUTE", "IMMEDIATE"]:
            return self._body(tokens, words, self.surroundings)
        if self._is("declaring") or words[0] in ("DECLARE", "LET"):
            self._declare(_declared(tokens, words))
            if self.is_tsql and "TABLE" in words[:5]:
                return [self._piece(tokens)]
        elif not self._assigns(words):
            return [self._piece(tokens)]
        return self._assignment(tokens, words)

    def _assigns(self, words: list[str]) -> bool:
        is_in_block = self.surroundings.is_procedural and not self.is_tsql
        if words[0] in ("SELECT", "WITH"):
            into = words[words.index("INTO") + 1 :][:1] if "INTO" in words else None
            is_kept = bool(into) and "INSERT" not in words and "MERGE" not in words and (is_in_block or into == ["@"])
            return is_kept or (self.is_tsql and words[1:2] == ["@"] and words[3:4] == ["="])
        is_variable = words[1:2] in (["@"], ["("], ["VAR"], ["VARIABLE"]) or "SELECT" in words
        is_set = words[0] == "SET" and (is_variable or self._mentions(words[1:2], self.surroundings.variables))
        return is_set or words[0] in ("FETCH", "OPEN") or ":=" in words[1:4] or (is_in_block and words[1:2] == ["="])

    def _assignment(self, tokens: list[Token], words: list[str]) -> list[Piece]:
        """Which of its variables a statement sets is not worked out: all that it names may hold its data."""
        reads = "FROM" in words and "SELECT" in words
        if reads or words[0] == "FETCH" or self._mentions(words, self.surroundings.loaded):
            marked = {word for before, word in pairwise(words) if before in ("@", "SET", "INTO")}
            self._declare(marked | {word for word in words if word.lower() in self.surroundings.variables}, True)
        return [self._piece(tokens, "values are not traced through variables") if reads else self._control(tokens)]

    @staticmethod
    def _mentions(words: list[str], variables: frozenset[str]) -> bool:
        return any(word.lower() in variables for word in words)

    def _declare(self, names: set[str], is_loaded: bool = False) -> None:
        known, new = self.surroundings, {name.lower() for name in names}
        self.surroundings = known._replace(
            # T-SQL's variables have a mark, so a plain name is a column whatever has been declared.
            variables=known.variables if self.is_tsql else known.variables | new,
            loaded=known.loaded | new if is_loaded else known.loaded,
        )

    def _routine_kind(self) -> str | None:
        word = self._word()
        if self._is("declaring") and word in ("FUNCTION", "PROCEDURE"):
            return word
        if word in ("CREATE", "REPLACE") or (word == "ALTER" and self.is_tsql):
            heading = self.words[self.at + 1 : self.at + 12]
            kind = next((word for word in heading if word in _ROUTINES or word in _OTHER_OBJECTS), None)
            is_table_function = kind == "TABLE" and "FUNCTION" in heading[heading.index("TABLE") + 1 :][:1]
            return "FUNCTION" if is_table_function else kind if kind in _ROUTINES else None
        return None

    def _routine(self, kind: str) -> list[Piece]:
        start, body = self.at, self._body_start(kind)
        heading, outside = self._take(body), self.surroundings
        is_called = kind in ("PACKAGE", "PROC", "PROCEDURE", "TASK")
        unfollowed = f"the uses of a {kind.lower()} are not followed"
        pieces = [self._control(heading) if is_called else self._piece(heading, unfollowed)]
        self.surroundings = outside._replace(is_stored=True, is_procedural=True)
        self._declare(_parameters(heading))
        if self._word() in ("AS", "IS"):
            self.at += 1
        if self.at < len(self.words) and self._has_statements(kind):
            state: Literal["awaiting", "declaring", "open"] = "open" if self.is_tsql else "awaiting"
            if self.source.dialect == "oracle" and self._word() != "BEGIN":
                state = "declaring"
            self.blocks.append(_Block(state, outside, kind != "TRIGGER"))
            return pieces
        # The body is a string, an expression or, in a package's list of procedures, not there.
        if self._word() != ";" and self.at < len(self.words):
            self.at = end_of(self.source, closing(self.source.tokens, self.at) or self.at)
        tokens, words = self.source.tokens[start : self.at], self.words[start : self.at]
        if self.at > body and (is_called or "LANGUAGE" in words):
            pieces += self._body(tokens, words, self.surroundings)
        else:
            pieces = [pieces[0]._replace(tokens=tokens)]
        self.surroundings = outside
        return pieces

    def _body_start(self, kind: str) -> int:
        stops = {"AS", "IS", "BEGIN", "DECLARE"} | (set() if kind in ("RULE", "TRIGGER") else VERBS - {"ALTER", "WITH"})
        at = self.at + 1
        while at < len(self.words) and self.words[at] != ";":
            is_clause = (
                self.words[at - 1] in ("EXEC", "EXECUTE", "REFERENCING", "NEW", "OLD") or self.words[at - 2] == "@"
            )
            if self.words[at] in stops and not is_clause:
                break
            at = (closing(self.source.tokens, at) or at) + 1
        return at

    def _has_statements(self, kind: str) -> bool:
        if self.source.tokens[self.at].token_type in STRINGS or self._word() == ";":
            return False
        is_block = self._word() in ("BEGIN", "DECLARE") or self.is_tsql or self.source.dialect == "oracle"
        return is_block or kind in ("PROCEDURE", "TASK")

    def _body(self, tokens: list[Token], words: list[str], surroundings: Surroundings) -> list[Piece]:
        """The statements in a string, unless it is put together at run time or is in another language."""
        strings = [at for at, token in enumerate(tokens) if token.token_type in STRINGS]
        body = next((at for at in strings if words[at - 1] in ("AS", "IMMEDIATE") or words[0] == "DO"), None)
        language = tokens[words.index("LANGUAGE") + 1].text.upper() if "LANGUAGE" in words[:-1] else "SQL"
        if body is None or words[body + 1 : body + 2] in (["||"], ["+"]) or language not in ("SQL", "PLPGSQL"):
            return [self._piece(tokens, "its SQL is not in the script")]
        inside = Splitter(Lexed(tokens[body].text, self.source.dialect), surroundings).pieces()
        return [self._control(tokens[:body] + tokens[body + 1 :]), *inside]


def _declared(tokens: list[Token], words: list[str]) -> set[str]:
    """The names of `DECLARE a, b INT`, or of one declaration in a section."""
    start = int(words[0] in ("CURSOR", "DECLARE", "LET"))
    start += words[start : start + 1] in (["VAR"], ["VARIABLE"])
    end = start
    while words[end + 1 : end + 2] == [","]:
        end += 2
    return {token.text for token in tokens[start : end + 1 : 2]}


def _parameters(heading: list[Token]) -> set[str]:
    words = [token.text.upper() for token in heading]
    start = words.index("(") if "(" in words else len(words)
    listed = [word for word in words[start : closing(heading, start) or start] if word not in _PARAMETER_MODES]
    # A word on its own is a type, whose parameter has no name.
    triples = zip(listed, listed[1:], listed[2:], strict=False)
    return {name for before, name, after in triples if before in ("(", ",") and after not in (",", "(", ")")}
