"""The syntax of the project's modules, by statement."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody")
_LEVELS = {"debug", "info", "warn", "warning", "error", "exception", "critical"}
_LOGGER = re.compile(r"(^|[._])log(ger|ging)?($|[._(])|getLogger", re.IGNORECASE)


def blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    parts = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    return (
        block for part in parts for name in _BLOCKS if isinstance(block := getattr(part, name, None), list) and block
    )


def header(statement: ast.AST) -> Iterator[ast.expr]:
    """A statement's own expressions, without those of the statements within it."""
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.expr):
            yield child
        elif not isinstance(child, ast.stmt):
            yield from header(child)


def first_line(statement: ast.stmt) -> int:
    return min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))


def is_log(statement: ast.stmt) -> bool:
    if not (isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call)):
        return False
    if isinstance(call.func, ast.Attribute):
        return call.func.attr in _LEVELS and bool(_LOGGER.search(ast.unparse(call.func.value)))
    files = [ast.unparse(each.value) for each in call.keywords if each.arg == "file"]
    return isinstance(call.func, ast.Name) and call.func.id == "print" and files in ([], ["sys.stderr"])


def is_inert(statement: ast.stmt) -> bool:
    """A docstring, `pass`, or a line for the log that calls nothing which could have an effect."""
    if isinstance(statement, (ast.Pass, ast.Global, ast.Nonlocal)) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    ):
        return True
    calls = [each.func for each in ast.walk(statement) if isinstance(each, ast.Call)][1:]
    names = {each.id if isinstance(each, ast.Name) else getattr(each, "attr", "") for each in calls}
    return is_log(statement) and names <= {"len", "str", "repr", "round", "format", "join", "count", "getLogger"}


class Module:
    def __init__(self, file: str) -> None:
        self.file, self.tree = file, ast.parse(Path(file).read_bytes())
        # Each line's statement. One that shares a line with the header above it has none, and never counts as run.
        self.at: dict[int, ast.stmt] = {}
        self.statements: list[ast.stmt] = []
        self._index(self.tree)

    def _index(self, node: ast.AST) -> None:
        for block in blocks(node):
            for statement in block:
                self.statements.append(statement)
                inner = [first_line(each[0]) for each in blocks(statement)]
                last = max(min(inner) - 1, statement.lineno) if inner else statement.end_lineno or statement.lineno
                for line in range(first_line(statement), last + 1):
                    self.at.setdefault(line, statement)
                self._index(statement)


class Sources:
    def __init__(self, script: str) -> None:
        self.script = script
        self.modules: dict[str, Module] = {}

    def module(self, file: str) -> Module:
        if file not in self.modules:
            self.modules[file] = Module(file)
        return self.modules[file]

    def only_logs(self, lines: list[tuple[str, int]]) -> bool:
        """Whether what the running statement fetches is printed, or put in a variable that is only printed."""
        if not lines or not (statement := (module := self.module(lines[0][0])).at.get(lines[0][1])):
            return False
        if not (isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name)):
            return is_log(statement) and not _passes_on(statement)
        # Another module could import the variable.
        if (
            len(statement.targets) > 1
            or _passes_on(statement)
            or (module.file != self.script and statement in module.tree.body)
        ):
            return False
        users = [
            each
            for each in module.statements
            for part in header(each)
            for name in ast.walk(part)
            if isinstance(name, ast.Name) and name.id == target.id and name is not target
        ]
        return all(is_log(each) and not _passes_on(each) for each in users)


def _passes_on(statement: ast.stmt) -> bool:
    """Whether a value may go from this statement to anywhere but its result."""
    fetches = {"count", "collect", "first", "head", "take", "toPandas", "isEmpty"}
    formats = {"len", "str", "repr", "round", "int", "float", "format", "join", "print", *_LEVELS}
    waiting: list[ast.AST] = [statement]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.NamedExpr):
            return True
        if isinstance(node, ast.Call):
            name = node.func.id if isinstance(node.func, ast.Name) else getattr(node.func, "attr", "")
            if name in fetches:
                # What a frame is built from may itself have been fetched, and then only decides this fetch.
                continue
            if name not in formats:
                return True
        waiting += ast.iter_child_nodes(node)
    return False
