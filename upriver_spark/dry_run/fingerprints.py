"""A digest of a value or a function, with all that it refers to. Lines, files and local names leave no trace."""

from __future__ import annotations

import builtins
import copyreg
import dis
import importlib
import importlib.util
import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from upriver_spark.dry_run.project import Project
from upriver_spark.dry_run.run import digest

_PLAIN = (type(None), bool, int, float, complex, bytes, type(...), range)
_PADDING = ("NOP", "EXTENDED_ARG", "RESUME", "PUSH_NULL", "PRECALL", "NOT_TAKEN")
_BOOKKEEPING = {"__module__", "__qualname__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
# Code with one of these names may reach what its instructions do not name.
_REACHES_GLOBALS = {"globals", "eval", "exec", "vars"}
_REACHES_FILES = ("open", "read", "load", "import_module", "__import__", "modules", "fromfile", "from_file", "connect")
_PROSE = (".md", ".rst")


class Fingerprints:
    def __init__(self, project: Project) -> None:
        self.project = project
        # The functions, by file and first line, whose every change shows in some plan.
        self.covered: set[tuple[str, int]] = set()

    def of_code(self, value: Any) -> str:
        walk = _Walk(self.project, lambda _: None)
        found = walk.whole(value)
        self.covered |= walk.functions
        return found

    def of_value(self, value: Any, special: Callable[[Any], Any]) -> str:
        """`special` may give what stands for a value."""
        return _Walk(self.project, special).whole(value)


class _Walk:
    def __init__(self, project: Project, special: Callable[[Any], Any]) -> None:
        self.project, self.special = project, special
        self.functions: set[tuple[str, int]] = set()
        self._path: list[int] = []
        self._done: dict[int, tuple[Any, str]] = {}
        self._parameters: list[tuple[str, ...]] = []
        self._keywords: set[str] = set()
        self._names: set[str] = set()
        self._texts: set[str] = set()

    def whole(self, value: Any) -> str:
        form = self.value(value)
        # A parameter's name matters only where a call may spell it.
        spelled = [[(n, name) for n, name in enumerate(each) if name in self._keywords] for each in self._parameters]
        return digest([form, [each for each in spelled if each], self._files()])

    def _files(self) -> list[Any]:
        """The changed files that the code may read once it runs."""
        reaches = any(name.startswith(_REACHES_FILES) for name in self._names - {"loads"})
        imports = bool(self._names & {"import_module", "__import__", "modules"})
        named = {os.path.basename(text) for text in self._texts}

        def may_read(name: str) -> bool:
            if name.endswith(".py"):
                return imports
            return os.path.basename(name) in named or (reaches and not name.endswith(_PROSE))

        files = (Path(self.project.root, name) for name in sorted(self.project.changed) if may_read(name))
        return [file.is_file() and digest(file.read_bytes()) for file in files]

    def value(self, value: Any) -> Any:
        if type(value) is str:
            self._texts.add(value[-300:])
            return self.project.at_home(value)
        if type(value) in _PLAIN:
            return value
        if id(value) in self._path:
            return "again", len(self._path) - self._path.index(id(value))
        if id(value) not in self._done:
            self._path.append(id(value))
            self._done[id(value)] = value, digest(self.special(value) or self._parts(value))
            self._path.pop()
        return [self._done[id(value)][1]]

    def _parts(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            self._keywords.update(each for each in value if type(value) is tuple and isinstance(each, str))
            return type(value).__name__, [self.value(each) for each in value]
        if type(value) in (set, frozenset):
            return "set", sorted(ascii(self.value(each)) for each in value)
        if type(value) is dict:
            self._keywords.update(key for key in value if isinstance(key, str))
            return "dict", [(self.value(key), self.value(each)) for key, each in value.items()]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, MethodType):
            return "method", self.value(value.__func__), self.value(value.__self__)
        if isinstance(value, ModuleType):
            return self._members(value) if self._is_own(value) else value.__name__
        if isinstance(value, type):
            return self._class(value)
        return self._object(value)

    def _is_own(self, module: Any) -> bool:
        places = [getattr(module, "__file__", None), *(getattr(module, "__dict__", {}).get("__path__") or ())]
        return any(place and self.project.owns(place) for place in places)

    def _members(self, module: ModuleType) -> Any:
        return [(name, self.value(each)) for name, each in sorted(vars(module).items()) if not name.startswith("__")]

    def _class(self, kind: type) -> Any:
        module = sys.modules.get(kind.__module__)
        if (
            module
            and not self._is_own(module)
            and getattr(module, kind.__name__, kind) is kind
            and "<" not in kind.__qualname__
        ):
            members = {name: each for name, each in vars(kind).items() if name == "_fields"}
        else:
            members = {name: each for name, each in vars(kind).items() if name not in _BOOKKEEPING}
        home = "" if self._is_own(module) else kind.__module__
        return home, kind.__name__, self.value(kind.__bases__), self.value(dict(sorted(members.items())))

    def _object(self, value: Any) -> Any:
        if isinstance(value, logging.Logger):
            return "logger"
        if value is os.environ:
            return "environment"
        if isinstance(value, property):
            return self.value((value.fget, value.fset))
        if isinstance(value, (staticmethod, classmethod)):
            return type(value).__name__, self.value(value.__func__)
        state = getattr(value, "__dict__", {})
        if "__wrapped__" in state:
            return type(value).__name__, self.value(state["__wrapped__"])
        # What pickle would send to the workers. What it cannot send, such as a lock, is known by its attributes.
        with suppress(Exception):
            reduce = copyreg.dispatch_table.get(type(value))
            made = reduce(value) if reduce else value.__reduce_ex__(4)
            parts = [made] if isinstance(made, str) else [list(x) if isinstance(x, Iterator) else x for x in made]
            return (
                self.value(type(value)),
                getattr(value, "__module__", None) if isinstance(made, str) else "",
                [*map(self.value, parts)],
            )
        return self.value(type(value)), self.value(dict(value) if isinstance(value, Mapping) else dict(state))

    def _function(self, function: FunctionType) -> Any:
        code = function.__code__
        cells = {name: _content(cell) for name, cell in zip(code.co_freevars, function.__closure__ or ())}
        if not self.project.owns(code.co_filename) and not code.co_filename.startswith("<string"):
            # A library's function, which may wrap one of the project's.
            wrapped = getattr(function, "func", None) or getattr(function, "__wrapped__", None)
            inner = (
                [getattr(function, "returnType", None), wrapped] if wrapped and "pyspark" in code.co_filename else cells
            )
            return (
                os.path.basename(code.co_filename),
                code.co_name,
                function.__globals__.get("__name__"),
                self.value(inner),
            )
        attributes = {name: each for name, each in vars(function).items() if not name.startswith("_upriver")}
        defaults = (function.__defaults__, function.__kwdefaults__, attributes)
        return self._code(code, function.__globals__, cells, {}), [self.value(each) for each in defaults]

    def _code(self, code: CodeType, space: dict[str, Any], cells: dict[str, Any], local: dict[str, int]) -> Any:
        self.functions.add((code.co_filename, code.co_firstlineno))
        self._names.update(code.co_names)
        count = code.co_argcount + code.co_kwonlyargcount + bin(code.co_flags & 0x0C).count("1")
        self._parameters.append(code.co_varnames[:count])
        parameters = [local.setdefault(name, len(local)) for name in code.co_varnames[:count]]
        cells = {name: each for name, each in cells.items() if name in code.co_freevars}
        steps = [each for each in dis.get_instructions(code) if each.opname not in _PADDING]
        form: list[Any] = [code.co_argcount, code.co_flags & 0x2AC, parameters]
        places, module = {}, None
        for n, step in enumerate(steps):
            places[step.offset], name, argument = len(form), step.opname, step.argval
            if module is not None and name in ("LOAD_ATTR", "LOAD_METHOD") and hasattr(module, argument):
                loaded = getattr(module, argument)
            elif name in ("LOAD_GLOBAL", "LOAD_NAME") and (argument in space or hasattr(builtins, argument)):
                loaded = space[argument] if argument in space else getattr(builtins, argument)
            elif name == "LOAD_DEREF" and argument in cells:
                loaded = cells[argument]
            elif name in ("LOAD_CONST", "LOAD_SMALL_INT") and not isinstance(argument, CodeType):
                # Before Python 3.11, the name of a nested function follows its code.
                loaded = "" if n and isinstance(steps[n - 1].argval, CodeType) else argument
            else:
                form.append(self._instruction(step, code, space, cells, local, steps[max(n - 2, 0)].argval))
                module = None
                continue
            following = steps[n + 1] if n + 1 < len(steps) else step
            is_path = following.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(loaded, ModuleType)
            # Of a module of the project, only the member that is used counts.
            module = loaded if is_path and self._is_own(loaded) and hasattr(loaded, following.argval) else None
            if module is None:
                form.append(("value", self.value(loaded)))

        def place(offset: int) -> int:
            return next((at for start, at in places.items() if start >= offset), len(form))

        handlers = getattr(dis.Bytecode(code), "exception_entries", ())
        return (
            [
                (each[0], place(each[2]))
                if isinstance(each, tuple) and each[1:2] == ("to",) and each[0] != "value"
                else each
                for each in form
            ],
            [(place(each.start), place(each.end), place(each.target)) for each in handlers],
            (
                _REACHES_GLOBALS & {*code.co_names}
                and [(k, self.value(v)) for k, v in sorted(space.items()) if k[:2] != "__"]
            )
            or None,
        )

    def _instruction(
        self,
        step: dis.Instruction,
        code: CodeType,
        space: dict[str, Any],
        cells: dict[str, Any],
        local: dict[str, int],
        level: Any,
    ) -> Any:
        name, argument = step.opname, step.argval
        if isinstance(argument, CodeType):
            return self._code(argument, space, cells, local)
        if step.opcode in dis.hasjrel or step.opcode in dis.hasjabs:
            return name, "to", argument
        if step.opcode in dis.haslocal or step.opcode in dis.hasfree:
            names = argument if isinstance(argument, tuple) else (argument,)
            return name, [local.setdefault(each, len(local)) for each in names]
        if name == "IMPORT_NAME":
            return name, [argument], self.value(self._imported("." * level + argument, space))
        return (
            name,
            [self.value(code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else argument)],
            step.argrepr.startswith("bool("),
        )

    def _imported(self, name: str, space: dict[str, Any]) -> Any:
        """An import within a function may not have run yet. It may also fetch any module of a package."""
        with suppress(ImportError, ValueError):
            name = importlib.util.resolve_name(name, space.get("__package__"))
            if spec := importlib.util.find_spec(name.partition(".")[0]):
                places = [spec.origin, *(spec.submodule_search_locations or ())]
                if any(place and os.path.isabs(place) and self.project.owns(place) for place in places):
                    module = importlib.import_module(name)
                    folders = [Path(each) for each in getattr(module, "__path__", ())]
                    return module, [file.read_bytes() for each in folders for file in sorted(each.rglob("*.py"))]
        return None


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None
