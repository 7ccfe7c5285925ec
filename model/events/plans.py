"""Takes Spark's plan out of an event that is too large or too deep with it, so that the rest is not lost.

This works on the bytes, since such an event may be past what a JSON decoder can read.
"""

import json
import re
from collections.abc import Callable

PLAN_FACET = "spark.logicalPlan"
# In place of `plan`, the facet then has this member, which says why.
OMITTED = "upriverOmitted"

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_PLAN = re.compile(
    rb'"spark\.logicalPlan"\s*+:\s*+\{\s*+(?:%b\s*+:\s*+%b\s*+,\s*+)*?("plan"\s*+:\s*+)[\[{]' % (_STRING, _STRING)
)
_NEXT_BRACKETS = re.compile(rb'(?:[^"\[\]{}]++|%b)*+(?:([\[{]++)|([\]}]++))' % _STRING)


def without_plans(body: bytes, reason: str, unwanted: Callable[[bytes, int], bool] = lambda *_: True) -> bytes:
    """The JSON text without those of its plans that are `unwanted` by their text and their depth."""
    note = f'"{OMITTED}":{json.dumps(reason)}'.encode()
    kept, done, position = [], 0, 0
    while (found := _PLAN.search(body, position)) and (extent := _extent(body, found.end(1))):
        position, depth = extent
        if unwanted(body[found.end(1) : position], depth):
            kept += [body[done : found.start(1)], note]
            done = position
    return b"".join([*kept, body[done:]])


def _extent(body: bytes, position: int) -> tuple[int, int] | None:
    """Where the list or object that opens at a position ends, and how deep it nests. None if it is cut off."""
    depth = deepest = 0
    while brackets := _NEXT_BRACKETS.match(body, position):
        position = brackets.end()
        if brackets[1]:
            depth += len(brackets[1])
            deepest = max(deepest, depth)
        elif (depth := depth - len(brackets[2])) <= 0:
            return position + depth, deepest
    return None
