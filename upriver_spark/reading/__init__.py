"""Reads a function's lineage from its source, and runs none of it.

The function is interpreted over values that stand for sets of columns. Each way through a branch is taken and the
results are joined, loops go on until nothing changes, and a call that is not known is made of all that went into it.

Records that share a list or an RDD and are then told apart by a tag give a gap that lists the columns of every kind. A
function without source, or one that takes over 20,000 steps to read, has a gap for every output. A loop is read once
for each of its items, so one over 200 columns holds up the driver for 35 to 100 ms.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from upriver_spark.application import Application, Source, Step
from upriver_spark.reading.driver import DriverCode
from upriver_spark.reading.frames import as_frame, input_frame
from upriver_spark.reading.interpreter import Interpreter
from upriver_spark.reading.rdds import STEPS
from upriver_spark.reading.values import (
    DICT,
    NONE,
    OBJECT,
    Data,
    Fields,
    Items,
    Value,
    as_row,
    copied,
    element,
    many,
    mapped,
    pair,
    uses_of,
    vague,
)
from upriver_spark.uses import ELSEWHERE, IDENTITY, MAYBE, Input, Uses, unmarked

__all__ = ["STEPS", "read", "unbounded"]


def read(application: Application) -> list[Uses]:
    """What each output is made of."""
    return [unmarked(uses) for uses in _outputs(application)]


def _outputs(application: Application) -> list[Uses]:
    if isinstance(application.code, (Step, Source)):
        return _of_element(_element(application.code, application), application)
    if isinstance(application.code, DriverCode):
        return application.code.read() or unbounded(application)
    interpreter = Interpreter()
    frames = [input_frame(n, source).but(arrow=application.arrow) for n, source in enumerate(application.sources)]
    function = interpreter.objects.value(application.code)
    if application.keys is None:
        result = element(interpreter.call().apply(function, many(frames[0]).but(fresh=True)))
    else:
        key = [_key(application)] if application.takes_key else []
        result = interpreter.call().apply(function, *key, *frames)
    if result is NONE or not isinstance(result, Fields):
        return unbounded(application)
    is_named = application.by_name and all(isinstance(name, str) for name in result.entries)
    return _by_name(as_frame(result), application) if is_named else _by_position(result, application)


def unbounded(application: Application) -> list[Uses]:
    return [frozenset((column, MAYBE) for column in application.inputs)] * len(application.outputs)


def _key(application: Application) -> Items:
    sides = [[Input(side, name, key=True) for name in names] for side, names in enumerate(application.keys or ())]
    return pair(*(Data(frozenset((each, IDENTITY) for each in keys)) for keys in zip(*sides)))


def _element(last: Step | Source, application: Application) -> Value:
    interpreter = Interpreter()

    @functools.cache
    def of_rdd(rdd: Step | Source) -> Value:
        if isinstance(rdd, Step):
            call = interpreter.call(*map(of_argument, rdd.arguments))
            call.name = rdd.method
            return STEPS[rdd.method](of_argument(rdd.parent), call) or NONE
        if rdd in application.sources:
            return mapped(as_row(input_frame(application.sources.index(rdd), rdd)), lambda each: each.but(plain=True))
        return Data(frozenset({(ELSEWHERE, MAYBE)}))

    def of_argument(argument: Any) -> Value:
        return copied(of_rdd(argument)) if isinstance(argument, (Step, Source)) else interpreter.objects.value(argument)

    return of_rdd(last)


def _of_element(each: Value, application: Application) -> list[Uses]:
    if isinstance(each, Fields) and each.kind in (DICT, OBJECT):
        if application.by_name or each.rest:
            return _by_name(each, application)
        each = pair(*(each.entries[name] for name in sorted(each.entries)))  # As Spark infers a dict's schema.
    if isinstance(each, Data) and len(application.outputs) == 1:
        return [each.uses]
    return _by_position(each, application)


def _by_name(result: Fields, application: Application) -> list[Uses]:
    is_blank = result.kind != DICT and not uses_of(result)  # More likely misread than made of nothing.
    absent = None if is_blank else result.rest or (NONE if result.kind == DICT else None)
    found = [result.entries.get(name, absent) for name in application.outputs]
    return [uses_of(value) if value else unbounded(application)[0] for value in found]


def _by_position(result: Value, application: Application) -> list[Uses]:
    values: Sequence[Value] = ()
    if isinstance(result, Fields) and not result.rest:
        values = list(result.entries.values())
    elif isinstance(result, Items) and result.exact:
        values = result.items
    if len(values) == len(application.outputs):
        return [uses_of(value) for value in values]
    return [vague(result).uses or unbounded(application)[0]] * len(application.outputs)
