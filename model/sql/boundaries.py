"""Where a statement ends that has no semicolon."""

from collections.abc import Container

from model.sql.lexing import Lexed

VERBS = frozenset({"ALTER", "CREATE", "DELETE", "DROP", "INSERT", "MERGE", "SELECT", "TRUNCATE", "UPDATE", "WITH"})
NEEDS_NO_SEMICOLONS = frozenset({"fabric", "tsql"})

_TSQL_VERBS = (VERBS - {"WITH"}) | frozenset(
    {"BEGIN", "BREAK", "CLOSE", "COMMIT", "CONTINUE", "DEALLOCATE", "DECLARE", "ELSE", "END", "EXEC", "EXECUTE"}
    | {"FETCH", "GOTO", "GRANT", "IF", "OPEN", "PRINT", "RAISERROR", "RETURN", "ROLLBACK", "SET", "THROW"}
    | {"BACKUP", "DBCC", "DENY", "KILL", "RESTORE", "REVOKE", "UPDATE STATISTICS", "USE", "WHILE"}
)
# A verb after one of these carries on the same statement.
_JOINING = frozenset({",", ".", "=", "@", "ALL", "AND", "AS", "EXCEPT", "FOR", "INTERSECT", "OR", "THEN", "UNION"})
_MAIN_VERBS = frozenset({"DELETE", "INSERT", "MERGE", "SELECT", "UPDATE"})
_GIVES_ROWS = frozenset({"EXEC", "EXECUTE", "SELECT", "VALUES"})
_GRANTS = frozenset({"DENY", "GRANT", "REVOKE"})
# Commands that never hold a statement, so that a verb at the start of a later line begins the next one.
_SHORT_COMMANDS = _GRANTS | frozenset(
    {"ADD", "ANALYZE", "CALL", "COMMENT", "COMMIT", "DEFINE", "EXEC", "MSCK", "OPTIMIZE", "PRINT", "REFRESH", "RESET"}
    | {"ROLLBACK", "SET", "SHOW", "START", "USE", "VACUUM", "\\", "@", ":", "!", "."}
)
_NESTING = {"(": 1, ")": -1, "CASE": 1, "END": -1}


def end_of(source: Lexed, start: int, stops: Container[str] = ()) -> int:
    """The place of the first token after the statement that starts here, or of the first of `stops` within it."""
    words, depth = source.words, 0
    first = words[start].partition(" ")[0]
    is_tsql, is_short = source.dialect in NEEDS_NO_SEMICOLONS, first in _SHORT_COMMANDS
    seen = {first}
    for at in range(start + 1, len(words)):
        word = words[at]
        if word == ";":
            return at
        if depth <= (-1 if first == "(" else 0):
            if word in stops or (is_tsql and _begins_in_tsql(words, at, first, seen)):
                return at
            if is_short and _begins_a_line(source, at) and not _is_unfinished(first, seen, words[at - 1]):
                return at
            seen.add(word)
        if words[at - 1] not in (".", "@"):
            depth += _NESTING.get(word, 0)
    return len(words)


def _begins_a_line(source: Lexed, at: int) -> bool:
    between = source.text[source.tokens[at - 1].end : source.tokens[at].start]
    is_option = source.words[at] == "WITH" and source.words[at + 2 : at + 3] not in (["AS"], ["("])
    return source.words[at] in VERBS and "\n" in between and not is_option


def _is_unfinished(first: str, seen: set[str], before: str) -> bool:
    return before in _JOINING or (first in _GRANTS and not seen & {"TO", "FROM"})


def _begins_in_tsql(words: list[str], at: int, first: str, seen: set[str]) -> bool:
    before, word, after = words[at - 1], words[at], words[at + 1 : at + 3]
    if word not in _TSQL_VERBS or _is_unfinished(first, seen, before) or ("MERGE" in seen and word != "END"):
        return False
    is_definition = first in ("CREATE", "ALTER")
    awaits_verb = "WITH" in seen and first in ("WITH", "CREATE", "ALTER") and not seen & _MAIN_VERBS
    carries_on = (
        word in _MAIN_VERBS and awaits_verb and (first == "WITH" or "AS" in seen),
        word in _GIVES_ROWS and "INSERT" in seen and not seen & _GIVES_ROWS,
        word == "SET" and "UPDATE" in seen and "SET" not in seen,
        word == "SET" and is_definition and (before in ("DELETE", "UPDATE") or after[:1] == ["("]),
        word in ("DELETE", "UPDATE") and is_definition and before == "ON",
        word == "UPDATE" and after[:1] == ["("],
        word in ("ALTER", "DROP") and first == "ALTER" and after[:1] not in (["TABLE"], ["VIEW"], ["PROCEDURE"]),
        word == "IF" and after[:1] == ["EXISTS"] and after[1:] != ["("],
        word == "FETCH" and before in ("ROW", "ROWS"),
        word == "MERGE" and after[:1] == ["JOIN"],
    )
    return not any(carries_on)
