"""The rights that a statement gives on a table. A table that is made anew has only those that are given again."""

import re
from collections.abc import Collection, Iterator
from itertools import product
from typing import NamedTuple

_GRANT = re.compile(r"grant (.+?) on (?:table |(?:materialized )?view )?(.+?) to (.+)")
_OWNER = re.compile(r"alter (?:table|(?:materialized )?view) (?:if exists )?(.+?) owner to (.+)")
_COPIES = re.compile(r"create (?:\w+ ){0,5}?(?:table|view) ([^ (]+).*? copy grants\b")
_OPTIONS = re.compile(r" (?:with|granted|identified|copy|revoke)\b.*")
_COMMA = re.compile(r",(?![^(]*\))")
_QUOTES = re.compile(r'["`\[\]]')


class Grant(NamedTuple):
    """In lower case. `table` is the last part of a name, or such words as `all tables in schema shop`."""

    privilege: str
    table: str
    grantee: str

    def is_among(self, others: "Collection[Grant]") -> bool:
        return self in others or self._replace(privilege="all") in others


def grants_in(statement: str) -> Iterator[Grant]:
    """It is read as words, so it may be a template, but must be without comments."""
    text = " ".join(_QUOTES.sub("", statement).lower().split()).replace(" . ", ".")
    if found := _GRANT.match(text):
        lists = (found[1].replace("all privileges", "all"), found[2], _OPTIONS.sub("", found[3]))
    elif found := _OWNER.match(text):
        lists = ("ownership", found[1], found[2])
    elif found := _COPIES.match(text):
        lists = ("copy grants", found[1], "its earlier grantees")
    else:
        return
    for privilege, table, grantee in product(*(map(str.strip, _COMMA.split(each)) for each in lists)):
        yield Grant(privilege, table if " " in table else table.rpartition(".")[2], grantee.removeprefix("role "))
