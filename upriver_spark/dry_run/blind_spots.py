"""What a dry run cannot see through, each part with a digest. A part that only one pass has is a doubt.

These are the statements that did not run, the conditions that went only one way, and the handling of made-up values.
A digest has each name's values in place of the name, so it shows a changed constant and hides a renamed variable.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

from pyspark import SparkContext
from pyspark.sql import Column, DataFrame, SparkSession, WindowSpec
from pyspark.sql import functions as F

from upriver_spark.dry_run import plans
from upriver_spark.dry_run.fingerprints import Fingerprints
from upriver_spark.dry_run.run import Run, digest
from upriver_spark.dry_run.sources import FUNCTIONS, Module, blocks, first_line, header, is_inert
from upriver_spark.dry_run.taint import Taint
from upriver_spark.dry_run.tracing import Scope, Trace

NOT_RUN, ONE_WAY, MADE_UP = "not run", "one way", "made up"
_LEAVES = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_PASSING = ("ctx", "type_comment", "kind", "annotation", "returns", "msg")


class Spot(NamedTuple):
    """`is_cut_short` says that made-up values made the script leave before these statements."""

    why: str
    first: Any
    last: Any
    form: Any
    is_cut_short: bool = False


class BlindSpots:
    def __init__(self, run: Run, trace: Trace, fingerprints: Fingerprints, arguments: list[str]) -> None:
        self._run, self._trace, self._fingerprints = run, trace, fingerprints
        self._arguments = {word for each in arguments for word in each.split("=")}
        self._chosen: list[tuple[Module, ast.expr]] = []
        fetching = {trace.sources.module(file).at.get(line) for file, line in run.made_up}
        self._taint = Taint(trace, {each for each in fetching if each})

    def findings(self) -> dict[str, Any]:
        """What the same script has `reached` with other arguments is no blind spot."""
        modules = list(self._trace.sources.modules.values())
        spots = [
            {
                "why": spot.why,
                "digest": digest(spot.form),
                **self._run.place([(module.file, spot.first.lineno)]),
                "end": spot.last.end_lineno,
                "at": self._at(module, spot.first),
                "cutShort": spot.is_cut_short,
            }
            for module in modules
            for spot in self._within(module, module.tree, None)
        ]
        ran = [(module, each) for module in modules for each in module.statements if self._trace.turns[each]]
        return {"spots": spots, "reached": [self._at(*each) for each in (*ran, *self._chosen)]}

    def _at(self, module: Module, node: Any) -> str:
        return f"{self._run.project.relative(module.file)}:{node.lineno}:{node.col_offset}"

    def functions(self) -> list[dict[str, Any]]:
        """Whether a function is seen at all depends on every script, since they share modules."""
        return [
            {
                "digest": digest(_Form(self, None, [], None).of(node)),
                **self._run.place([(module.file, node.lineno)]),
                "end": node.end_lineno,
                "name": node.name,
                "seen": (module.file, first_line(node)) in self._trace.entered | self._fingerprints.covered,
            }
            for module in self._trace.sources.modules.values()
            for node in module.statements
            if isinstance(node, FUNCTIONS) and self._trace.turns[node]
        ]

    def _within(self, module: Module, node: Any, above: ast.stmt | None) -> Iterator[Spot]:
        for block in blocks(node):
            last, skipped = above, []
            for statement in block:
                if not self._trace.turns[statement]:
                    skipped += [] if is_inert(statement) else [statement]
                    continue
                yield from self._not_run(module, skipped, last, above)
                last, skipped = statement, []
                yield from self._of_statement(module, statement)
                place = module.file, first_line(statement)
                if not isinstance(statement, FUNCTIONS):
                    yield from self._within(module, statement, statement)
                elif place in self._trace.entered and place not in self._fingerprints.covered:
                    yield from self._within(module, statement, None)
            yield from self._not_run(module, skipped, last, above)

    def _not_run(
        self, module: Module, skipped: list[ast.stmt], last: ast.stmt | None, above: ast.stmt | None
    ) -> Iterator[Spot]:
        """`last` is the statement that ran before them, or else the one `above` them."""
        only_fails = isinstance(last, ast.Try) and last is above and all(isinstance(s, ast.Raise) for s in skipped)
        if not skipped or only_fails:
            return
        # A handler sees what its `try` has assigned. The branch of an `if` sees only what came before.
        starts = [last] if isinstance(last, ast.If) else ast.walk(last or ast.Pass())
        scopes = [scope for each in starts for scope in self._trace.around(each)]
        form = _Form(self, module, scopes, last, with_frames=True).of(skipped)
        condition = _Form(self, module, scopes, last).of(last.test) if isinstance(last, ast.If) else None
        is_cut_short = isinstance(last, ast.If) and last is not above and self._taint.steers(last)
        yield Spot(NOT_RUN, skipped[0], skipped[-1], (condition, form), is_cut_short)

    def _of_statement(self, module: Module, statement: ast.stmt) -> Iterator[Spot]:
        def form(node: Any, with_frames: bool = False) -> Any:
            return _Form(self, module, self._trace.before[statement], statement, with_frames).of(node)

        for handled in self._taint.handled(statement):
            yield Spot(MADE_UP, handled, handled, form(handled))
        is_steered = self._taint.steers(statement)
        if isinstance(statement, ast.Assert) and is_steered:
            yield Spot(MADE_UP, statement, statement, (form(statement), self._trace.writes_before[statement]))
        sizes = [sum(not is_inert(each) for each in block) for block in blocks(statement)]
        if any(sizes) and (is_steered or self._went_one_way(statement)):
            # Statements may also move into a branch, and a way out may move past a write.
            parts = [*header(statement)]
            leaves = any(isinstance(n, _LEAVES) or getattr(n, "attr", "") == "exit" for n in ast.walk(statement))
            shape = form(parts), sizes, leaves and self._trace.writes_before[statement]
            yield Spot(MADE_UP if is_steered else ONE_WAY, parts[0], parts[-1], shape)
        if not (is_inert(statement) or isinstance(statement, (ast.Assert, ast.Raise))):
            for why, node in (each for part in header(statement) for each in self._choices(module, part)):
                yield Spot(why, node, node, form(node, with_frames=True))

    def _choices(self, module: Module, node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
        """The parts of a statement that may not have counted, although it ran."""
        if isinstance(node, (ast.IfExp, ast.BoolOp)):
            yield ONE_WAY, node
        elif isinstance(node, ast.Lambda) and (module.file, node.lineno) in self._fingerprints.covered:
            return
        elif isinstance(node, ast.Lambda) and (module.file, node.lineno) not in self._trace.entered:
            yield NOT_RUN, node
        else:
            yield from self._not_chosen(module, node)
            for child in ast.iter_child_nodes(node):
                yield from self._choices(module, child)

    def _not_chosen(self, module: Module, node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
        """The other entries of a dictionary from which an argument picks. Functions are watched by themselves."""
        entries = zip(node.keys, node.values) if isinstance(node, ast.Dict) else ()
        values = {key.value: value for key, value in entries if isinstance(key, ast.Constant)}
        if chosen := self._arguments & values.keys():
            self._chosen += [(module, values[key]) for key in chosen]
            defined = {each.name for each in module.statements if isinstance(each, FUNCTIONS)}
            others = (value for key, value in values.items() if key not in chosen)
            yield from ((NOT_RUN, value) for value in others if getattr(value, "id", None) not in defined)

    def _went_one_way(self, statement: ast.stmt) -> bool:
        if not isinstance(statement, ast.If):
            return isinstance(statement, (ast.While, getattr(ast, "Match", ast.While))) or (
                isinstance(statement, ast.For) and not self._trace.turns[statement.body[0]]
            )
        turns = self._trace.turns
        return not _is_main_guard(statement) and not 0 < turns[statement.body[0]] < turns[statement]

    def value(self, value: Any, module: Module | None, statement: ast.stmt | None, with_frames: bool) -> str:
        def special(each: Any) -> Any:
            if isinstance(each, DataFrame):
                is_shown = not with_frames or self._is_written_in(each, module, statement)
                return "frame" if is_shown else plans.identity(plans.plan(each))
            if isinstance(each, (Column, WindowSpec)):
                column = F.lit(0).over(each) if isinstance(each, WindowSpec) else each
                return re.sub(r"(#|(?<=\b[xyz])_|upriver_leaf_)\d+", "", str(column))
            if isinstance(each, (SparkSession, SparkContext, Run)):
                return type(each).__name__
            return "java" if type(each).__module__.startswith("py4j") else None

        return self._fingerprints.of_value(value, special)

    def _is_written_in(self, frame: DataFrame, module: Module | None, statement: ast.stmt | None) -> bool:
        """One branch creates a table, and the other adds the same rows to it. The one that ran shows a change."""
        if not (module and statement):
            return False
        span = range(statement.lineno, (statement.end_lineno or 0) + 1)
        return any(
            written is frame and any(file == module.file and line in span for file, line in lines)
            for written, lines in self._run.writes
        )

    def is_fetch(self, node: ast.AST, statement: ast.stmt | None) -> bool:
        return statement is not None and self._taint.is_fetch(node, statement)


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


class _Form:
    """Syntax without places. Without a `module` it stands alone, and only its own variables lose their names."""

    def __init__(
        self,
        spots: BlindSpots,
        module: Module | None,
        scopes: list[Scope],
        statement: ast.stmt | None,
        with_frames: bool = False,
    ) -> None:
        self._spots, self._module, self._scopes = spots, module, scopes
        self._statement, self._with_frames = statement, with_frames
        self._bound: dict[str, int] = {}

    def of(self, node: Any) -> Any:
        for part in (each for top in (node if isinstance(node, list) else [node]) for each in ast.walk(top)):
            if isinstance(part, ast.arg):
                self._bound.setdefault(part.arg, len(self._bound))
            elif isinstance(part, ast.comprehension):
                for name in (each for each in ast.walk(part.target) if isinstance(each, ast.Name)):
                    self._bound.setdefault(name.id, len(self._bound))
            elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store) and not self._values(part):
                self._bound.setdefault(part.id, len(self._bound))
        return self._of(node)

    def _of(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self._of(each) for each in node if not (isinstance(each, ast.stmt) and is_inert(each))]
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.Raise):
            return "raise", self._of(node.exc.func if isinstance(node.exc, ast.Call) else node.exc)
        if isinstance(node, ast.Call) and self._spots.is_fetch(node, self._statement):
            return "fetch", getattr(node.func, "attr", "")
        if values := [node.value] if isinstance(node, ast.Constant) else self._values(node):
            distinct = {id(each): each for each in values}.values()
            return [
                *dict.fromkeys(
                    self._spots.value(each, self._module, self._statement, self._with_frames) for each in distinct
                )
            ]
        if isinstance(node, (ast.Name, ast.arg)):
            name = node.id if isinstance(node, ast.Name) else node.arg
            return self._bound.get(name, name)
        return type(node).__name__, [self._of(value) for name, value in ast.iter_fields(node) if name not in _PASSING]

    def _values(self, node: ast.AST) -> list[Any]:
        """Of a module or a plain object, only the member that is named counts."""
        if isinstance(node, ast.Name) and node.id not in self._bound:
            return [scope[node.id] for scope in self._scopes if node.id in scope]
        if isinstance(node, ast.Attribute) and (owners := self._values(node.value)):
            members = [
                getattr(each, "__dict__", {}) if isinstance(each, ModuleType) or not callable(each) else {}
                for each in owners
            ]
            if all(node.attr in each for each in members):
                return [each[node.attr] for each in members]
        return []
