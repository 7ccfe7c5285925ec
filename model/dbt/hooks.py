"""Finds what hooks ran for a model, among the statements that dbt-ol reports from structured logs."""

import re
from collections.abc import Iterable, Iterator

from model.dbt.statements import model_select

_COMMENT = re.compile(r"/\*.*?\*/|--[^\n]*", re.DOTALL)
_VERB = re.compile(r"\s*(call|create|delete|grant|insert|merge|update)\b", re.IGNORECASE)
# dbt's own statements with these verbs build the model, or take their rows from a scratch table.
_SCRATCH = re.compile(r"__dbt_|dbt_internal_|__tmp|_tmp\b|__ha\b", re.IGNORECASE)


def hooks_among(statements: Iterable[str], alias: str, dialect: str | None) -> Iterator[tuple[str, str]]:
    """The verb and the text of each statement that writes or grants, and is no part of building the model."""
    verbs = ((found[1].lower(), text) for text in statements if (found := _VERB.match(_COMMENT.sub(" ", text))))
    return ((verb, text) for verb, text in verbs if not (_SCRATCH.search(text) or model_select([text], alias, dialect)))


def other_verbs(statements: Iterable[str], alias: str, dialect: str | None) -> tuple[str, ...]:
    """Without `create`, since dbt makes indexes and the like by itself."""
    return tuple(sorted({verb for verb, _ in hooks_among(statements, alias, dialect)} - {"create"}))
