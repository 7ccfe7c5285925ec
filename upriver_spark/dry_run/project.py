"""The job's own files, in the working tree or in the copy of its base."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import Any


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


class Project:
    """`root` holds the files that run, and `home` is the working tree. `changed` has each changed file's lines."""

    def __init__(self, root: str, home: str, script: str, changed: dict[str, list[int]]) -> None:
        self.root, self.home, self.script, self.changed = root, home, script, changed
        self._owned: dict[str, bool] = {}
        self._libraries = [os.path.realpath(os.path.dirname(os.path.dirname(__file__)))]
        self._libraries += [each for each in map(os.path.realpath, {sys.prefix, sys.base_prefix}) if each != home]

    def owns(self, file: str) -> bool:
        if file not in self._owned:
            self._owned[file] = not file.startswith("<") and self._is_in(file, self.root)
        return self._owned[file]

    def _is_in(self, file: str, tree: str) -> bool:
        """A virtual environment is often inside the repository."""
        path = os.path.realpath(file)
        is_library = any(is_within(path, each) and not is_within(tree, each) for each in self._libraries)
        return is_within(path, tree) and not is_library and "site-packages" not in path[len(tree) :]

    def relative(self, file: str) -> str:
        return os.path.relpath(os.path.realpath(file), self.root).replace(os.sep, "/")

    def text(self, file: str, line: int) -> str:
        return linecache.getline(file, line).strip()[:200]

    def at_home(self, text: str) -> str:
        """A path that the base builds from `__file__` means the same place as in the working tree."""
        return text.replace(self.root, self.home)

    def in_root(self, path: str) -> str:
        """The base's own copy of a file or folder of the working tree."""
        if self.root == self.home or not self._is_in(path, self.home) or self._is_in(path, self.root):
            return path
        return os.path.normpath(os.path.join(self.root, os.path.relpath(os.path.realpath(path), self.home)))

    def import_from_root(self) -> None:
        """`PYTHONPATH` and editable installs lead to the working tree, and the base would then compare as equal."""
        sys.path[:] = [os.path.dirname(self.script), *map(self.in_root, sys.path[1:])]
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if self.root == self.home:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in others if hasattr(each, "find_spec"))
        if not (spec := next(filter(None, specs), None)):
            return None
        folders = spec.submodule_search_locations
        if not (spec.has_location and spec.origin):
            if folders and (moved := list(map(self.in_root, folders))) != list(folders):
                spec.submodule_search_locations = moved
            return spec
        if (origin := self.in_root(spec.origin)) == spec.origin:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, origin, submodule_search_locations=folders and [os.path.dirname(origin)])
