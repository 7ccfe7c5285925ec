"""One script's run: what the command ordered, and the way to tell it what happens."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NoReturn

from upriver_spark.dry_run.project import Project

_SECRET = re.compile(r"passw|pwd|secret|token|credential|key|auth|jaas|sas\b|sig=|://[^/]*:[^/]*@|:thin:[^@]", re.I)


class Stopped(PermissionError):
    """What a dry run does not do. Its doubt is already told, so a script may catch it."""


def digest(value: Any) -> str:
    return blake2b(ascii(value).encode(), digest_size=10).hexdigest()


def concealed(options: dict[str, Any]) -> dict[str, Any]:
    """What may be a secret can still be compared, by its digest."""
    return {
        key: f"digest {digest(value)}" if _SECRET.search(f"{key} {value}") else value
        for key, value in sorted(options.items())
    }


class Pipe:
    """Takes standard input and output for itself. What the script prints goes to standard error."""

    def __init__(self) -> None:
        self._in, self._out = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        self._lock = threading.RLock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def send(self, **message: Any) -> None:
        with self._lock:
            self._out.write(json.dumps(message).encode() + b"\n")
            self._out.flush()

    def ask(self, **message: Any) -> Any:
        with self._lock:
            self.send(**message)
            return json.loads(self._in.readline())

    def wait_for_end(self) -> None:
        self._in.read()


@dataclass
class Run:
    pipe: Pipe
    project: Project
    # The settings that the job is given from outside, and those that it sets.
    defaults: dict[str, str]
    settings: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    session: Any = None
    # Each write's DataFrame, with the lines that were running.
    writes: list[tuple[Any, list[tuple[str, int]]]] = field(default_factory=list)
    # The lines at which made-up values entered the script.
    made_up: set[tuple[str, int]] = field(default_factory=set)
    # The changed lines that have run, in order.
    changed: dict[tuple[str, int], None] = field(default_factory=dict)

    def setting(self, key: str, default: str = "") -> str:
        return self.settings.get(key, self.defaults.get(key, default))

    def stack(self, frame: Any = None) -> list[tuple[str, int]]:
        """The project's lines that are running, innermost first."""
        frame, lines = frame or sys._getframe(), []
        while frame:
            if self.project.owns(frame.f_code.co_filename):
                lines.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back
        return lines

    def place(self, lines: list[tuple[str, int]]) -> dict[str, Any]:
        file, line = lines[0] if lines else (self.project.script, None)
        return {"file": self.project.relative(file), "line": line}

    def doubt(self, message: str) -> None:
        self.pipe.send(add="doubts", item={**self.place(self.stack()), "message": self.project.at_home(message)})

    def stop(self, message: str) -> NoReturn:
        self.doubt(message)
        raise Stopped(message)

    def unsupported(self, what: str) -> NoReturn:
        self.stop(f"a dry run does not support {what}; compare two trial runs with --events")

    def tell(self, action: str, **facts: Any) -> None:
        lines = self.stack()
        # No plan shows the environment, which Spark's workers may inherit.
        keys = {key for key, _ in self.environment.items() ^ os.environ.items()}
        variables = {f"env.{key}": digest(self.project.at_home(os.environ.get(key, ""))) for key in keys}
        told = {
            "action": action,
            **self.place([each for each in lines if each[0] == self.project.script] or lines),
            "application": self.setting("spark.app.name") or None,
            "settings": concealed({k: self.project.at_home(v) for k, v in self.settings.items()}) | variables,
            "changed": [{**self.place([at]), "text": self.project.text(*at)} for at in self.changed],
        }
        self.pipe.send(add="actions", item=json.loads(self.project.at_home(json.dumps(told | facts))))
