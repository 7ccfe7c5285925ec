"""Notes which of the project's statements run, and the values that their names have then."""

from __future__ import annotations

import ast
import sys
import threading
from collections import Counter, defaultdict
from typing import Any

from upriver_spark.dry_run.run import Run
from upriver_spark.dry_run.sources import FUNCTIONS, Sources, first_line

# How many of a statement's turns are kept.
TURNS = 200
Scope = dict[str, Any]


class Trace:
    def __init__(self, run: Run, sources: Sources) -> None:
        self._run, self.sources = run, sources
        self.turns: Counter[ast.stmt] = Counter()
        self.before: dict[ast.stmt, list[Scope]] = defaultdict(list)
        self.after: dict[ast.stmt, list[Scope]] = defaultdict(list)
        self.writes_before: dict[ast.stmt, int] = {}
        # The functions that were called, by file and first line.
        self.entered: set[tuple[str, int]] = set()

    def around(self, node: Any) -> list[Scope]:
        return [*self.before.get(node, ()), *self.after.get(node, ())]

    def start(self) -> None:
        threading.settrace(self._call)
        sys.settrace(self._call)

    def stop(self) -> None:
        sys.settrace(None)

    def _call(self, frame: Any, event: str, _: Any) -> Any:
        code, run = frame.f_code, self._run
        if not run.project.owns(file := code.co_filename) or not file.endswith(".py"):
            return None
        if code.co_name != "<module>":
            self.entered.add((file, code.co_firstlineno))
            if code.co_name.startswith("<"):
                return None
        module, changed = self.sources.module(file), run.project.changed.get(run.project.relative(file), ())
        last: ast.stmt | None = None

        def step(frame: Any, event: str, _: Any) -> Any:
            nonlocal last
            statement = module.at.get(frame.f_lineno) if event == "line" else last
            # The body of `def f(x): return x` is on the line of its header.
            if isinstance(statement, FUNCTIONS) and (code.co_name, code.co_firstlineno) == (
                statement.name,
                first_line(statement),
            ):
                statement = statement.body[0]
            if event == "line" and frame.f_lineno in changed:
                run.changed[file, frame.f_lineno] = None
            if statement is last and event != "return":
                return step
            self._turn(frame, last, statement)
            last = statement
            return step

        return step

    def _turn(self, frame: Any, last: ast.stmt | None, statement: ast.stmt | None) -> None:
        """From one statement to the next, or from the last to the function's end."""
        is_kept = any(each and self.turns[each] <= TURNS for each in (last, statement))
        scope = {**frame.f_globals, **frame.f_locals} if is_kept else {}
        if last and len(self.after[last]) < TURNS:
            self.after[last].append(scope)
        if statement and statement is not last:
            self.turns[statement] += 1
            self.writes_before.setdefault(statement, len(self._run.writes))
            if self.turns[statement] <= TURNS:
                self.before[statement].append(scope)
