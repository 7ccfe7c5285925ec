"""Finds the Python expressions that work on made-up values.

`min(total, 100)` and `min(total, 200)` give the same for a made-up 3, so no plan would show that change. A value stops
being followed where it enters Spark, since the plan has it from there on. Names are followed without regard to scope.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from pyspark import SparkContext
from pyspark.sql import Column, DataFrame, DataFrameReader, DataFrameWriter, GroupedData, SparkSession, WindowSpec

from upriver_spark.dry_run.sources import FUNCTIONS, blocks, header, is_inert
from upriver_spark.dry_run.tracing import Trace

FETCHES = frozenset(
    """collect collectAsMap first head take tail count isEmpty toPandas toArrow toLocalIterator approxQuantile corr cov
    getNumPartitions""".split()  # noqa: SIM905
)
_OF_SPARK = (Column, DataFrame, DataFrameReader, DataFrameWriter, GroupedData, SparkContext, SparkSession, WindowSpec)
# Members of Spark's objects that are Python's own values.
_NOT_OF_SPARK = {"columns", "dtypes", "schema", "conf", "catalog", "rdd", "Row", "broadcast"}
_MUTABLE = (list, dict, set)


def is_of_spark(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__.startswith("pyspark.sql")
    home = getattr(value, "__module__", None) if callable(value) else None
    return isinstance(value, _OF_SPARK) or str(home).startswith(("pyspark.sql.functions", "pyspark.sql.window"))


class Taint:
    """`fetching` are the statements that were given made-up values."""

    def __init__(self, trace: Trace, fetching: set[ast.stmt]) -> None:
        self._trace, self._fetching = trace, fetching
        self._names: set[str] = set()
        self._objects: set[int] = set()
        self._statement: ast.stmt = ast.Pass()
        modules = trace.sources.modules.values()
        self._functions = [
            each for module in modules for each in ast.walk(module.tree) if isinstance(each, (*FUNCTIONS, ast.ClassDef))
        ]
        known = -1
        while fetching and known < (known := len(self._names) + len(self._objects)):
            for module in modules:
                self._spread(module.tree, None, False)

    def handled(self, statement: ast.stmt) -> list[ast.expr]:
        """The largest expressions of a statement whose made-up result may hide a change."""
        self._statement = statement
        if not self._fetching or is_inert(statement):
            return []
        return [found for part in self._parts(statement) for found in self._largest(part)]

    def steers(self, statement: ast.stmt) -> bool:
        self._statement = statement
        return any(map(self._is_tainted, self._parts(statement)))

    def is_fetch(self, node: ast.AST, statement: ast.stmt) -> bool:
        self._statement = statement
        return self._is_fetch(node)

    def _parts(self, statement: ast.stmt) -> list[ast.expr]:
        """The words of an error decide nothing."""
        return (
            [statement.test]
            if isinstance(statement, ast.Assert)
            else []
            if isinstance(statement, ast.Raise)
            else [*header(statement)]
        )

    def _largest(self, node: ast.AST) -> Iterator[ast.expr]:
        is_plain_field = isinstance(node, ast.FormattedValue) and node.format_spec is None
        only_carries = is_plain_field or isinstance(node, (ast.Name, ast.JoinedStr)) or self._is_fetch(node)
        if isinstance(node, ast.expr) and not only_carries and self._is_tainted(node):
            yield node
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._largest(child)

    def _values(self, name: str) -> list[Any]:
        scopes = self._trace.before.get(self._statement, ())
        return [scope[name] for scope in scopes if name in scope]

    def _is_fetch(self, node: ast.AST) -> bool:
        if not (
            self._statement in self._fetching and isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        ):
            return False
        owner = node.func.value
        is_function = isinstance(owner, ast.Name) and any(
            isinstance(each, ModuleType) for each in self._values(owner.id)
        )
        is_of_groups = isinstance(owner, ast.Call) and getattr(owner.func, "attr", "") in ("groupBy", "groupby")
        return node.func.attr in FETCHES and not (is_function or is_of_groups or self._is_tainted(owner))

    def _is_spark(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return bool(values := self._values(node.id)) and all(map(is_of_spark, values))
        if isinstance(node, ast.Attribute):
            return node.attr not in _NOT_OF_SPARK and self._is_spark(node.value)
        if isinstance(node, ast.Call):
            return self._is_spark(node.func) and not self._is_fetch(node)
        if isinstance(node, ast.Subscript):
            return self._is_spark(node.value)
        return isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Compare)) and any(
            map(self._is_spark, ast.iter_child_nodes(node))
        )

    def _is_tainted(self, node: ast.AST) -> bool:
        if self._is_fetch(node):
            return True
        if self._is_spark(node):
            return False
        if isinstance(node, ast.Name):
            is_shared = any(id(each) in self._objects for each in self._values(node.id))
            return isinstance(node.ctx, ast.Load) and (node.id in self._names or is_shared)
        if isinstance(node, ast.Attribute) and f".{node.attr}" in self._names:
            return True
        if isinstance(node, ast.Call) and self._statement in self._fetching and not self._has_fetch:
            # The rows came by a way that has none of the usual names.
            return True
        return any(map(self._is_tainted, ast.iter_child_nodes(node)))

    @property
    def _has_fetch(self) -> bool:
        return any(getattr(node, "attr", "") in FETCHES for part in header(self._statement) for node in ast.walk(part))

    def _spread(self, node: ast.AST, function: str | None, is_steered: bool) -> None:
        for statement in (each for block in blocks(node) for each in block):
            is_tainted = self.steers(statement) and not is_inert(statement)
            for part in (each for top in header(statement) for each in ast.walk(top)):
                if isinstance(part, ast.Call):
                    self._pass_on(part, is_steered)
                elif (is_tainted or is_steered) and isinstance(getattr(part, "ctx", None), (ast.Store, ast.Del)):
                    self._taint(part)
                elif function and isinstance(part, (ast.Yield, ast.YieldFrom)) and (is_tainted or is_steered):
                    self._names |= {function, f".{function}"}
            if function and isinstance(statement, ast.Return) and (is_tainted or is_steered):
                self._names |= {function, f".{function}"}
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                self._names |= {each.asname for each in statement.names if each.asname and each.name in self._names}
            if isinstance(statement, FUNCTIONS):
                self._spread(statement, statement.name, False)
            else:
                self._spread(statement, function, is_steered or is_tainted)

    def _taint(self, target: ast.AST) -> None:
        if isinstance(target, ast.Name):
            self._names |= {target.id, f".{target.id}"} if self._is_global() else {target.id}
        elif isinstance(target, ast.Attribute):
            self._names.add(f".{target.attr}")
        elif isinstance(target, ast.Subscript):
            self._change(target.value)

    def _is_global(self) -> bool:
        """Another module may then reach it as an attribute."""
        return any(
            self._statement in each.tree.body
            for each in self._trace.sources.modules.values()
            if each.file != self._trace.sources.script
        )

    def _change(self, owner: ast.expr) -> None:
        """The object may have other names too."""
        if isinstance(owner, ast.Name):
            values = self._values(owner.id)
            if any(isinstance(each, ModuleType) or is_of_spark(each) for each in values):
                return
            self._objects.update(id(each) for each in values if isinstance(each, _MUTABLE))
        self._taint(owner)

    def _pass_on(self, call: ast.Call, is_steered: bool) -> None:
        arguments = [*call.args, *(each.value for each in call.keywords)]
        if (
            self._is_spark(call)
            or is_inert(self._statement)
            or not (is_steered or any(map(self._is_tainted, [call.func, *arguments])))
        ):
            return
        if isinstance(call.func, ast.Attribute) and isinstance(self._statement, ast.Expr):
            self._change(call.func.value)
        if not any(map(self._is_tainted, [call.func, *arguments])):
            return
        # A function that is called with the value, or that is handed over beside it as `key=` or to `apply`.
        named = {getattr(each, "id", None) or getattr(each, "attr", None) for each in (call.func, *arguments)}
        named |= {
            getattr(each, "__name__", None) for name in named if name for each in self._values(name) if callable(each)
        }
        for definition in (each for each in self._functions if each.name in named):
            self._names.update(
                each.arg for each in ast.walk(definition) if isinstance(each, ast.arg) and each.arg != "self"
            )
