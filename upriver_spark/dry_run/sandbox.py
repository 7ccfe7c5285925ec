"""Stops what Python itself would send, start, or write outside the temporary folder, and makes it a doubt."""

from __future__ import annotations

import builtins
import io
import os
import re
import sys
import tempfile
from typing import Any

from upriver_spark.dry_run import kernel
from upriver_spark.dry_run.project import is_within
from upriver_spark.dry_run.run import Run, digest

_ADVICE = "the dry run stopped it; skip it where the variable UPRIVER_DRY_RUN is set"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Python's audit events, each with the positions of its paths and of the folders that they are relative to.
_CHANGES_FILES = {
    **dict.fromkeys(("os.remove", "os.rmdir"), ((0, 1),)),
    **dict.fromkeys(("os.mkdir", "os.chmod"), ((0, 2),)),
    **dict.fromkeys(("os.chown", "os.utime"), ((0, 3),)),
    **dict.fromkeys(("os.rename", "os.link"), ((0, 2), (1, 3))),
    **dict.fromkeys(("os.truncate", "os.chflags", "os.setxattr", "os.removexattr", "shutil.rmtree"), ((0, 9),)),
    "os.symlink": ((1, 2),),
}
_SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo", "syslog.syslog"}
_STARTS = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
_SIGNALS = {"os.kill", "os.killpg", "os.startfile"}
_OTHER_PROCESS = re.compile(r"/proc/\d+/(task/\d+/)?(environ|cmdline|mem)$")
# Libraries that reach a database or storage in native code: their functions, and the position of a path in each.
_NATIVE: dict[str, dict[str, int | None]] = {
    "psycopg2": {"connect": None},
    "psycopg": {"connect": None},
    "pyodbc": {"connect": None},
    "MySQLdb": {"connect": None},
    "cx_Oracle": {"connect": None},
    "pymssql": {"connect": None},
    "duckdb": {"connect": None},
    "confluent_kafka": {"Producer": None},
    "grpc": {"insecure_channel": None, "secure_channel": None},
    "deltalake": {"write_deltalake": None},
    "pyarrow.parquet": {"write_table": 1, "write_to_dataset": 1, "ParquetWriter": 0},
    "pyarrow.dataset": {"write_dataset": 1},
    "pyarrow.csv": {"write_csv": 1},
    "pyarrow.feather": {"write_feather": 1},
}


class Sandbox:
    def __init__(self, run: Run, scratch: str) -> None:
        self._run, self._scratch = run, os.path.realpath(scratch)
        self._open, self._import = io.open, builtins.__import__
        self._unguarded = {*_NATIVE, "pandas.io.common"}
        # The project's files that the script has read.
        self.opened: set[str] = set()

    def close(self) -> None:
        kernel.write_only_in(self._scratch)
        kernel.connect_no_more()
        sys.addaudithook(self._audit)
        builtins.open = io.open = self._diverted_open
        builtins.__import__ = self._guarding_import
        os.makedirs = self._diverted(os.makedirs)
        os.mkdir = self._diverted(os.mkdir)

    def _is_outside(self, path: Any, folder: Any = None) -> bool:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return False
        within = f"/proc/self/fd/{folder}" if isinstance(folder, int) and folder >= 0 else ""
        real = os.path.realpath(os.path.join(within, name := os.fsdecode(path)))
        return not (is_within(real, self._scratch) or name in (os.devnull, "/dev/stdout", "/dev/stderr"))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._opening(arguments[0], arguments[2])
        elif event in _CHANGES_FILES:
            for path, folder in _CHANGES_FILES[event]:
                if self._is_outside(arguments[path], arguments[folder] if folder < len(arguments) else None):
                    self._run.stop(_writes(arguments[path]))
        elif event == "sqlite3.connect" and arguments[0] not in (":memory:", "") and self._is_outside(arguments[0]):
            self._run.stop(_writes(arguments[0]))
        elif event in _SENDS:
            self._run.stop(f"Python opens a connection here, and {_ADVICE}")
        elif event in _STARTS or event in _SIGNALS:
            if _is_importing_library(self._run):
                raise PermissionError("a dry run starts no process")
            self._run.stop(f"Python starts or signals a process here, and {_ADVICE}")

    def _opening(self, path: Any, flags: int) -> None:
        if isinstance(path, int):
            return
        if flags & _WRITING and self._is_outside(path):
            self._run.stop(_writes(path))
        name, project = os.path.realpath(os.fsdecode(path)), self._run.project
        if _OTHER_PROCESS.match(name) and not name.startswith(f"/proc/{os.getpid()}/"):
            self._run.stop(f"Python looks into another process here, and {_ADVICE}")
        if project.owns(name):
            self.opened.add(project.relative(name))
        elif (own := project.in_root(name)) != name and project.relative(own) in project.changed:
            self._run.doubt(f"the base reads {name} of the working tree; build the path from `__file__`")

    def _diverted_open(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        """The script goes on after a write, so that its later steps are still compared."""
        if {*"wax+"} & {*mode} and self._is_outside(file):
            self._run.doubt(_writes(file))
            file, mode = os.path.join(tempfile.gettempdir(), digest(os.fsdecode(file))), mode.replace("x", "w")
        return self._open(file, mode, *arguments, **options)

    def _diverted(self, make: Any) -> Any:
        def make_folder(path: Any, *arguments: Any, **options: Any) -> None:
            if not self._is_outside(path, options.get("dir_fd")):
                make(path, *arguments, **options)
            elif not os.path.isdir(path) and not _is_importing_library(self._run):
                self._run.doubt(_writes(path))

        return make_folder

    def _guarding_import(self, *arguments: Any, **options: Any) -> Any:
        module = self._import(*arguments, **options)
        for name in [each for each in self._unguarded if each in sys.modules]:
            library = sys.modules[name]
            if not getattr(library.__spec__, "_initializing", False):
                self._unguarded.discard(name)
                if name not in _NATIVE:
                    vars(library)["check_parent_directory"] = lambda path: None
                for function, position in _NATIVE.get(name, {}).items():
                    setattr(library, function, self._guarded(getattr(library, function, None), name, position))
        return module

    def _guarded(self, function: Any, library: str, position: int | None) -> Any:
        def guard(*arguments: Any, **options: Any) -> Any:
            if position is None:
                self._run.stop(f"{library} opens a connection here, and {_ADVICE}")
            paths = [*arguments[position : position + 1], *map(options.get, ("where", "root_path", "base_dir", "dest"))]
            if outside := [each for each in paths if self._is_outside(each)]:
                self._run.stop(_writes(outside[0]))
            return function(*arguments, **options)

        return guard


def _writes(path: Any) -> str:
    return f"Python writes to {os.fsdecode(path)} here, and {_ADVICE}"


def _is_importing_library(run: Run) -> bool:
    """A library may probe the machine or make its cache as it loads. That is refused, but is not the job's doing."""
    frame: Any = sys._getframe()
    while frame and not run.project.owns(frame.f_code.co_filename):
        if frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False
