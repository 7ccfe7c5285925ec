"""Superset's Jinja. A few forms are known to leave a query's columns alone, and all others are a doubt."""

import re

from model.readers.saved_sql import UNKNOWN, Sql

_TAG = r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}"
_TAGS = re.compile(_TAG, re.DOTALL)
_PRINTS = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_PIECES = re.compile(rf"""{_TAG}|--[^\n]*|/\*.*?\*/|'(?:{_TAG}|[^'])*+'|"[^"{{]*+\"""", re.DOTALL)
# With an `else`, both branches side by side may read as other SQL than either.
_SETS_OR_CHOOSES = re.compile(r"\{#.*|\{%[-+]?\s*(?:if\b.*|endif\b.*|set\s+\w+\s*=.*)", re.DOTALL)
_IS_A_VALUE = re.compile(r"\{\{-?\s*(?:current_user_id\(\)|row_limit|row_offset)\s*-?\}\}")
_IS_A_LIST = re.compile(r"\{\{[^{}]*\|\s*where_in(?:\([^(){}]*\))?\s*-?\}\}")
_DATASET = re.compile(r"\{\{-?\s*dataset\(\s*(?:dataset_id\s*=\s*)?(\d+)[^{}]*\}\}")
_METRIC = re.compile(r"""\{\{-?\s*metric\(\s*(?:'([^']*)'|"([^"]*)")\s*\)\s*-?\}\}""")


def plain(template: str) -> Sql:
    """SQL that names all the columns which the template can."""
    unknown = []

    def replaced(found: re.Match[str]) -> str:
        piece = found[0]
        if not piece.startswith("{"):
            # What is printed into a string or a comment names nothing.
            return _TAGS.sub(replaced, _PRINTS.sub("", piece))
        if _SETS_OR_CHOOSES.fullmatch(piece):
            return ""
        if _IS_A_VALUE.fullmatch(piece) or _IS_A_LIST.fullmatch(piece):
            return "(0)"
        unknown.append(piece)
        return UNKNOWN if piece.startswith("{{") and not _DATASET.fullmatch(piece) else " "

    text = _PIECES.sub(replaced, template) if _TAGS.search(template) else template
    return Sql(text, template, "its SQL has Jinja that may name any" if unknown else None)


def datasets_in(template: str) -> list[int]:
    return [int(number) for number in _DATASET.findall(template)]


def without_metrics(template: str) -> tuple[str, list[str]]:
    """And the names of the saved metrics that it had."""
    return _METRIC.sub("0", template), [one or other for one, other in _METRIC.findall(template)]
