"""The processes of a dry run, all in the job's Python: one that keeps a JVM, and one for each script."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from functools import cached_property
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import collector
from collector.cli.dry_run.catalog import Catalog, as_spark_sql
from collector.cli.dry_run.outcome import Outcome, Script
from collector.cli.terminal import note
from model.errors import UpriverError

START_SECONDS = 300
# After its own time limit, a script has this long to say where it was.
GRACE_SECONDS = 30
_START = """
import sys
sys.path[:] = [sys.argv.pop(1), *filter(None, sys.path)]
from upriver_spark.dry_run.__main__ import main
main()
"""
# These would give the job a token, or lead Spark to a cluster, a metastore or a listener.
_WITHHELD = re.compile(
    r"UPRIVER_|OPENLINEAGE_|PYSPARK_(SUBMIT_ARGS|GATEWAY_|DRIVER_)|SPARK_(REMOTE|CONNECT_|API_MODE|SUBMIT_OPTS|LOCAL_DIRS)"
    r"|(HADOOP|YARN|HIVE)_CONF_DIR|(JAVA_TOOL|_JAVA|JDK_JAVA)_OPTIONS|MASTER$"
)
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xss16m -Djava.io.tmpdir=."


def _package() -> Path:
    """The wheel carries a copy, apart from any `upriver_spark` that is installed beside it."""
    top = Path(collector.__file__).parents[1]
    return carried if (carried := top / "upriver_carried" / "upriver_spark").is_dir() else top / "upriver_spark"


class _Process:
    def __init__(self, command: list[str], folder: Path, environment: dict[str, str]) -> None:
        self.folder = folder
        folder.mkdir()
        self._log = folder.with_suffix(".log")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        self._timer: threading.Timer | None = None

    def kill_after(self, seconds: float) -> None:
        self._timer = threading.Timer(seconds, self._kill)
        self._timer.start()

    def spare(self) -> None:
        if self._timer:
            self._timer.cancel()

    def receive(self) -> dict[str, Any] | None:
        assert self._process.stdout
        line = self._process.stdout.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def send(self, message: Any) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    @property
    def said(self) -> list[str]:
        return [line for line in self._log.read_text(errors="replace").splitlines() if line.strip()]

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.spare()
        if self._process.returncode is None:
            self._kill()
            with suppress(BrokenPipeError):
                self._process.__exit__(None, None, None)


class Spark:
    def __init__(self, folder: Path, python: str | None, secret: str | None) -> None:
        self.folder, self._python = folder.resolve(), _interpreter(python)
        self._environment = _environment(self.folder, secret)
        self._closing, self._started = ExitStack(), 0
        self._gateway: dict[str, str] = {}

    def __enter__(self) -> Self:
        if sys.platform == "win32":
            raise UpriverError("--spark runs on Linux and macOS; on Windows use WSL")
        if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
            raise UpriverError("--spark needs Java 17 or 21; put it on the PATH, or set JAVA_HOME")
        shutil.copytree(_package(), self.folder / "lib" / "upriver_spark", ignore=shutil.ignore_patterns(".*"))
        note(f"Starting Spark in {self._python}.")
        self._jvm = self._start("jvm")
        # A script's process loads PySpark while the one before it is busy.
        self._next = self._start("script")
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def _start(self, role: str) -> _Process:
        self._started += 1
        command = [self._python, "-c", _START, str(self.folder / "lib"), role]
        try:
            process = _Process(command, self.folder / f"{role}-{self._started}", self._environment)
        except OSError as error:
            raise UpriverError(f"{self._python} cannot be run: {error.strerror}") from None
        self._closing.callback(process.close)
        return process

    @cached_property
    def version(self) -> str:
        """Waits until Spark has started."""
        self._jvm.kill_after(START_SECONDS)
        ready = self._jvm.receive()
        self._jvm.spare()
        if ready and "missing" in ready:
            raise UpriverError(
                f"{self._python} has no PySpark ({ready['missing']}); give the job's Python with --python"
            )
        if not ready:
            said = [line for line in self._jvm.said if not line.startswith((" ", "\t", "Traceback", "WARNING"))]
            raise UpriverError(
                f"Spark did not start in {self._python}; it needs Java 17 or 21: {' '.join(said[:3])[:600]}"
            )
        if tuple(map(int, ready["version"].split(".")[:2])) < (3, 5):
            raise UpriverError(f"--spark needs PySpark 3.5 or later, and {self._python} has {ready['version']}")
        self._gateway = {"PYSPARK_GATEWAY_PORT": str(ready["port"]), "PYSPARK_GATEWAY_SECRET": ready["secret"]}
        return str(ready["version"])

    def run(self, script: Script, order: dict[str, Any], catalog: Catalog) -> Outcome:
        process, self._next = self._next, self._start("script")
        process.kill_after(order["seconds"] + GRACE_SECONDS)
        order = order | {"gateway": self._gateway, "scratch": str(process.folder), "defaults": _submitted_settings()}
        outcome = _converse(process, Outcome(script), order, catalog)
        process.close()
        return outcome


def _converse(process: _Process, outcome: Outcome, order: dict[str, Any], catalog: Catalog) -> Outcome:
    while message := process.receive():
        match message:
            case {"ready": _}:
                process.send(order)
            case {"table": asked}:
                process.send(catalog.answer(asked))
            case {"remember": written}:
                catalog.remember(written["table"], written["schema"], written["by"])
            case {"link": link}:
                catalog.link(link["table"], link["to"])
            case {"translate": query, "url": url}:
                process.send(as_spark_sql(query, url))
            case {"add": kind, "item": item}:
                getattr(outcome, kind).append(item)
            case {"end": findings}:
                vars(outcome).update(findings)
                return outcome
    # A traceback here is the dry run's own. What the script has printed may be a secret.
    said = process.said
    cause = (
        said[-1][:300]
        if any("upriver_spark/dry_run/__main__.py" in line for line in said)
        else "it exited or was killed"
    )
    reason = f"Upriver's dry run of it broke off ({cause}); compare two trial runs with --events"
    outcome.failure = {"file": None, "line": None, "message": reason, "final": True}
    return outcome


def _interpreter(given: str | None) -> str:
    """Links are kept, since a virtual environment's Python is one."""
    if given and not (found := shutil.which(given)):
        raise UpriverError(f"--python names {given}, which is no program")
    if given:
        return os.path.abspath(str(found))
    active = (os.path.join(folder, "bin", "python") for folder in filter(None, [os.environ.get("VIRTUAL_ENV")]))
    candidates = [os.environ.get("PYSPARK_PYTHON"), *[sys.executable] * bool(find_spec("pyspark")), *active, "python3"]
    return os.path.abspath(next(filter(None, map(shutil.which, filter(None, candidates))), sys.executable))


def _environment(folder: Path, secret: str | None) -> dict[str, str]:
    kept = {
        k: v
        for k, v in os.environ.items()
        if not _WITHHELD.match(k) and not (secret and secret in v and (secret == v or len(secret) > 7))
    }
    if paths := kept.get("PYTHONPATH"):
        kept["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    return kept | {
        "UPRIVER_DRY_RUN": "1",
        "PYSPARK_PIN_THREAD": "false",
        "PYTHONHASHSEED": "0",
        "SPARK_CONF_DIR": str(folder / "lib"),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SUBMIT_OPTS": _JAVA_OPTIONS,
    }


def _submitted_settings() -> dict[str, str]:
    """The settings of SQL in `PYSPARK_SUBMIT_ARGS`, such as the warehouse, which help to name tables."""
    words = shlex.split(os.environ.get("PYSPARK_SUBMIT_ARGS", ""))
    given = (setting.partition("=") for flag, setting in pairwise(words) if flag in ("--conf", "-c"))
    return {key: value for key, _, value in given if key.startswith(("spark.sql.", "spark.databricks."))}
