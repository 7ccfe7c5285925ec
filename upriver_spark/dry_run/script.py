"""One script's dry run, from the command's order to the last message."""

from __future__ import annotations

import atexit
import os
import re
import runpy
import sys
import threading
import traceback
from typing import Any, NoReturn

from pyspark.errors import AnalysisException

from upriver_spark.dry_run import clock, delta, gate, plans, rdds, session
from upriver_spark.dry_run.blind_spots import BlindSpots
from upriver_spark.dry_run.driver import Driver
from upriver_spark.dry_run.fingerprints import Fingerprints
from upriver_spark.dry_run.project import Project
from upriver_spark.dry_run.run import Pipe, Run, Stopped
from upriver_spark.dry_run.sandbox import Sandbox
from upriver_spark.dry_run.sources import Sources
from upriver_spark.dry_run.tables import Misfit
from upriver_spark.dry_run.tracing import Trace

_UNRESOLVED = re.compile(
    r"UNRESOLVED_(?:COLUMN|FIELD|USING_COLUMN)\S* .*?((?:`[^`]+`\.?)+)|FIELD_NOT_FOUND\S* .*?(`[^`]+`)"
    r"|Cannot resolve column name \"([^\"]+)\"|ATTRIBUTE_NOT_SUPPORTED\S* Attribute `([^`]+)`"
    r"|'DataFrame' object has no attribute '(\w+)'"
)


def run_script(pipe: Pipe) -> NoReturn:
    order = pipe.ask(ready=True)
    os.chdir(order["folder"])
    project = Project(order["root"], order["home"], order["script"], order["changed"])
    run = Run(pipe, project, order["defaults"])
    sources, fingerprints, sandbox = Sources(project.script), Fingerprints(project), Sandbox(run, order["scratch"])
    trace, driver = Trace(run, sources), Driver(run, fingerprints, sources, order["variants"])

    os.environ.update(order["gateway"])
    session.attach(run)
    session.install(run, fingerprints)
    driver.install()
    rdds.install(driver)
    delta.install(run)
    gate.install(run)
    clock.freeze(project, order["time"])
    sys.dont_write_bytecode = True
    project.import_from_root()
    run.environment = dict(os.environ)
    _limit_time(run, order["seconds"])
    sandbox.close()

    trace.start()
    failure = _failure(run, order["arguments"])
    trace.stop()

    blind = BlindSpots(run, trace, fingerprints, order["arguments"])
    _end(
        run,
        failure,
        **({} if failure else blind.findings()),
        functions=blind.functions(),
        loaded=[*map(project.relative, sources.modules)],
        opened=sorted(sandbox.opened),
    )


def _failure(run: Run, arguments: list[str]) -> dict[str, Any] | None:
    sys.argv = [run.project.script, *arguments]
    atexit._clear()
    others = set(threading.enumerate())
    try:
        try:
            runpy.run_path(run.project.script, run_name="__main__")
        except SystemExit as leaving:
            if leaving.code not in (None, 0):
                raise
        for thread in set(threading.enumerate()) - others:
            if not thread.daemon and not thread.name.startswith("ThreadPoolExecutor"):
                thread.join()
        atexit._run_exitfuncs()
    except BaseException as error:
        traceback.print_exc()
        return _described(run, error)
    return None


def _described(run: Run, error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [(each.filename, each.lineno or 0) for each in reversed(frames) if run.project.owns(each.filename)]
    if isinstance(error, SyntaxError) and error.filename and run.project.owns(error.filename):
        lines.insert(0, (error.filename, error.lineno or 1))
    text = plans.plain_name(re.sub(r"`upriver_leaf_\d+`\.", "", str(error))).strip().partition("\n")[0][:400]
    message = str(error) if isinstance(error, (Stopped, Misfit)) else f"{type(error).__name__}: {text}".rstrip(": ")
    failure = {**run.place(lines), "message": run.project.at_home(message)}
    is_of_frame = isinstance(error, AttributeError) and "pyspark" in frames[-1].filename
    if (isinstance(error, AnalysisException) or is_of_frame) and (column := _UNRESOLVED.search(text)):
        failure["unresolved"] = next(filter(None, column.groups())).replace("`", "")
    if failure.get("unresolved", "").startswith("_metadata"):
        del failure["unresolved"]
        failure["message"] = "a dry run does not support `_metadata`; compare two trial runs with --events"
    if isinstance(error, Misfit):
        failure["unresolved"] = error.columns
    # Other made-up values could not help with these.
    return failure | {"final": "unresolved" in failure or isinstance(error, (Stopped, SyntaxError, ImportError))}


def _limit_time(run: Run, seconds: float) -> None:
    main = threading.get_ident()

    def give_up() -> None:
        message = (
            f"it was still running after {seconds:g} s; end the wait where UPRIVER_DRY_RUN is set, or raise --timeout"
        )
        _end(run, {**run.place(run.stack(sys._current_frames()[main])), "message": message, "final": True})

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()


def _end(run: Run, failure: dict[str, Any] | None, **findings: Any) -> NoReturn:
    run.tell("end")
    run.pipe.send(end={"failure": failure, **findings})
    sys.stdout.flush()
    os._exit(0)
