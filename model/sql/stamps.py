"""A scheduler puts the run's dates, times and ids into its SQL. Without those stamps, every run's SQL has one shape.

Analysis only passes such values on, or asks whether two are equal. So it can work on the shape, in which each stamp has
a stand-in of the same form, and the stamps are put back into its answer. Other literals may be names, paths or
ordinals, and stay part of the shape.
"""

import re
from itertools import chain, repeat
from typing import NamedTuple

_STAMP = re.compile(
    r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?:19|20)\d\d([-/]?)(?:0[1-9]|1[0-2])\1[0-3]\d(?:[ T]?\d\d(?:(:?)\d\d\2\d\d(?:\.\d{1,9})?)?Z?)?"
    r"|1[5-9]\d{8}(?:\d{3})?)\b",
    re.ASCII,
)
_ID_LENGTH = 36
_DIGIT = re.compile("[0-9a-f]")
# Every stand-in begins with one of these. No two are neighbours, so a day that was calculated from one is none of them.
_YEAR = "1901"
_DAYS = [f"{_YEAR}{month:02}{day:02}" for month in range(1, 13) for day in range(2, 28, 2)]
_REMAINS = re.compile("1(?:901|9?0?…)")
# A script's placeholders can make a name of a stamp.
_PLACEHOLDER = re.compile(r"\$[{(]")


class Shape(NamedTuple):
    text: str
    # By their stand-ins.
    stamps: dict[str, str]

    def stamped(self, answer: str) -> str | None:
        """An answer about the shape, as one about the SQL. None if it holds a stand-in that was cut or changed."""
        if not self.stamps:
            return answer
        parts = re.split(f"({'|'.join(map(re.escape, self.stamps))})", answer)
        if any(map(_REMAINS.search, parts[::2])):
            return None
        parts[1::2] = map(self.stamps.__getitem__, parts[1::2])
        return "".join(parts)


def shape_of(sql: str, names: str = "") -> Shape:
    """`names` has those of the tables and columns that the SQL may refer to, which no stand-in must affect."""
    # Answers list partitions in order, so dates keep theirs. That of random ids would only make more shapes.
    stamps = sorted(dict.fromkeys(found[0] for found in _STAMP.finditer(sql)), key=lambda s: s * (len(s) < _ID_LENGTH))
    if not 0 < len(stamps) <= len(_DAYS) or _PLACEHOLDER.search(sql):
        return Shape(sql, {})
    if _YEAR in names + _STAMP.sub("", sql) or any(stamp.lower() in names.lower() for stamp in stamps):
        return Shape(sql, {})
    stand_ins = {stamp: _stand_in(stamp, day) for stamp, day in zip(stamps, _DAYS, strict=False)}
    return Shape(_STAMP.sub(lambda found: stand_ins[found[0]], sql), {new: old for old, new in stand_ins.items()})


def _stand_in(stamp: str, day: str) -> str:
    digits = chain(day, repeat("0"))
    return _DIGIT.sub(lambda _: next(digits), stamp)
