"""What `upriver_spark` says of the user's whole-row code, and how that composes with the operators around it."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, Literal

import msgspec
from msgspec import Struct

from model.datasets.mapping import Reason
from model.errors import InvalidError
from model.plan import algebra as plan
from model.plan.algebra import Call, Query, Relation, Step
from model.spark_plan import text
from model.spark_plan.expressions import Reader, unknown
from model.spark_plan.nodes import id_of, name_of
from model.spark_plan.relations import Rows, Term, named, values
from model.spark_plan.rules import grouped

# Ends the name of what the helper could not establish, in a function whose rest it explains.
DOUBTED = "\tdoubted"

How = Literal[
    "IDENTITY", "TRANSFORMATION", "AGGREGATION", "CONDITIONAL", "FILTER", "JOIN", "GROUP_BY", "SORT", "MAYBE"
]  # fmt: skip


class Input(Struct, frozen=True):
    """A column, or a grouping `key`, of the function's first or second frame. Frame -1 is an RDD of unknown origin."""

    frame: int
    name: str
    how: How
    origin: Literal["declared", "code", "probe"]
    key: bool = False


class Result(Struct, frozen=True):
    name: str
    uses: tuple[Input, ...] = ()


class Location(Struct, frozen=True):
    namespace: str
    name: str


class Frame(Struct, frozen=True):
    """A DataFrame behind an RDD or a pandas frame: its plan, and where each leaf lies, by the id of a column."""

    plan: list[dict[str, Any]] = []
    locations: dict[str, Location] = {}


class Function(Struct, frozen=True):
    """One use of a function. Its `ids` are that of its call or, if it has `sources`, those of its outputs."""

    ids: tuple[str, ...]
    name: str
    outputs: tuple[Result, ...]
    rows: tuple[Input, ...] = ()
    sources: tuple[Frame, ...] = ()


Functions = Mapping[str, Function]


def read_function(facet: bytes) -> Function:
    try:
        function = msgspec.json.decode(facet, type=Function)
    except msgspec.DecodeError as error:
        raise InvalidError(str(error)) from None
    if len(function.ids) != (len(function.outputs) if function.sources else 1):
        raise InvalidError("it needs the id of its call, or its sources and one id for each output")
    return function


def applied(read: Reader, function: Function, frames: Sequence[Rows]) -> Rows:
    """The optimiser folds what follows into a small local frame, so a column may be none of the function's own."""
    keys = function.ids if function.sources else [output.name for output in function.outputs]
    known = dict(zip(keys, function.outputs, strict=True))
    everything = tuple(column for frame in frames for column in frame.everything.columns)
    columns = []
    for node, *_ in read.fields["output"]:
        output = known.get(id_of(node["exprId"]) if function.sources else name_of(node))
        other = named(plan.Unknown(f"{function.name}\t{name_of(node)}", everything, Reason.OPAQUE), name_of(node))
        columns.append(read.define(node, _value(function.name, output.name, output.uses, frames) if output else other))
    relations: list[Relation] = [frame.relation for frame in frames]
    rows = grouped(read, reduce(lambda left, right: plan.Join(left, right, "frames"), relations or [plan.OneRow()]))
    choosing = (_value(function.name, "", function.rows, frames).value, plan.marker("rows", *everything))
    rows = plan.Opaque(read.name(function.name), (Query(rows, choosing),), step=plan.IDENTITY)
    return Rows("function", read.project(rows, columns), tuple(columns), function.name)


def _value(name: str, output: str, uses: Sequence[Input], frames: Sequence[Rows]) -> Term:
    sure = [use for use in uses if use.how != "MAYBE"]
    given = [_argument(use, frames) for use in sure]
    arguments = values(given)
    steps = tuple((Step(use.how, False, use.how == "IDENTITY", name, use.origin),) for use in sure)
    if doubted := values(_argument(use, frames) for use in uses if use.how == "MAYBE"):
        arguments += (plan.Unknown(name + DOUBTED, doubted, Reason.OPAQUE),)
        steps += ((plan.IDENTITY,),)
    call = Call(f"{name}\t{output}", arguments, steps, plan.Trait.VOLATILE)
    direct = [term for use, term in zip(sure, given, strict=True) if use.how in plan.DIRECT]
    if len(uses) == 1 and uses[0].how == "IDENTITY":
        return Term(call, direct[0].formula, direct[0].label)
    texts = text.listed([it.formula for it in direct]), text.listed([it.label for it in direct])
    formula, label = (text.Text(text.cut(f"{name}({each})")) for each in texts)
    return Term(call, formula, label)


def _argument(use: Input, frames: Sequence[Rows]) -> Term:
    """Spark puts the grouping keys in front of a frame's own columns, whose names they may have."""
    columns = frames[use.frame].columns if 0 <= use.frame < len(frames) else ()
    found = [it for it in columns if it.heading.name == use.name] or [
        it for it in columns if it.heading.name.casefold() == use.name.casefold()
    ]
    return found[0 if use.key else -1].term if found else named(unknown(""), use.name)
