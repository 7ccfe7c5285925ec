"""Reads a function at once, while its variables are as Spark saw them, and does the rest on a thread of its own.

Without probes, the end of the application waits at most 15 seconds for what is unsent. The collector matches a mapping
to a plan by Spark's id for the call, so events may arrive in any order, and functions may share a name.
"""

from __future__ import annotations

import queue
import threading
import uuid
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from upriver_spark import jvm, mapping, probing
from upriver_spark.application import Application, Source, Step
from upriver_spark.failures import costing_lineage_only, warn
from upriver_spark.reading.driver import DriverCode
from upriver_spark.uses import Uses
from upriver_spark.views import View

FACET = "upriver_function"
PRODUCER = "urn:upriver:spark"
SPECIFICATION = "https://openlineage.io/spec/2-0-2/OpenLineage.json"
MOST_WAITING = 1000
# How long the end of the application waits for what has not been sent.
FLUSH_SECONDS = 15
FLUSH_SECONDS_WITH_PROBES = 120


class Reporter:
    def __init__(self) -> None:
        self.probe = False
        self._waiting: queue.Queue[Callable[[], None]] = queue.Queue()
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._patience = FLUSH_SECONDS
        self._listener: tuple[Any, jvm.Listener] | None = None

    def report(self, application: Application, result: Any) -> None:
        context = result.sparkSession.sparkContext
        stated, read = mapping.declared(application), mapping.read_or_doubted(application)
        is_driver = isinstance(application.code, DriverCode)
        if is_driver and not any(read):
            return
        probe = None
        if (self.probe or context._conf.get("spark.upriver.probe", "").lower() == "true") and not is_driver:
            with costing_lineage_only():
                probe = probing.prepared(application) if len(stated) < len(application.outputs) else None
                self._patience = FLUSH_SECONDS_WITH_PROBES

        def finish() -> None:
            listener, probed = self._listener_of(context), _probed(probe)
            facet = mapping.mapping(application, stated, read, probed)
            if not listener.sends_plans:
                raise RuntimeError("set spark.openlineage.facets.spark.logicalPlan.disabled to false")
            listener.send(_function_event(listener, facet | _place_in_plan(application, result, facet)))

        if self._waiting.qsize() >= MOST_WAITING:
            raise RuntimeError("functions are applied faster than their lineage can be sent")
        self._submit(finish)

    def report_view(self, view: View, context: Any) -> None:
        """It is dated now, since later queries read through it."""
        time = datetime.now(timezone.utc)
        self._submit(lambda: (listener := self._listener_of(context)).send(_view_event(listener, view, time)))

    def flush(self) -> None:
        if self._waiting.unfinished_tasks:
            done = threading.Event()
            self._submit(done.set)
            if not done.wait(self._patience):
                warn("the application ended before all of it could be sent")
                self._patience = 0

    def _submit(self, task: Callable[[], None]) -> None:
        self._waiting.put(task)
        with self._lock:
            if not self._thread:
                self._thread = threading.Thread(target=self._work, name="upriver_spark", daemon=True)
                self._thread.start()

    def _work(self) -> None:
        while True:
            with costing_lineage_only():
                self._waiting.get()()
            self._waiting.task_done()

    def _listener_of(self, context: Any) -> jvm.Listener:
        if not self._listener or self._listener[0] is not context:
            self._listener = context, jvm.Listener(context)
        return self._listener[1]


def _probed(probe: probing.Probe | None) -> list[Uses] | None:
    with costing_lineage_only():
        return probing.run(probe) if probe else None
    return None


def _place_in_plan(application: Application, result: Any, facet: dict[str, Any]) -> dict[str, Any]:
    """A function is a node of the plan. The code of an RDD or of the driver is not, and its result is a leaf."""
    if not isinstance(application.code, (Step, Source, DriverCode)):
        return {"ids": [jvm.function_id(result)]}
    used = {use["frame"] for uses in (facet["rows"], *(each["uses"] for each in facet["outputs"])) for use in uses}
    sources = [jvm.described(each.frame) if n in used else {} for n, each in enumerate(application.sources)]
    return {"ids": jvm.column_ids(result), "sources": sources}


def _function_event(listener: jvm.Listener, function: dict[str, Any]) -> dict[str, Any]:
    """Its inputs are the datasets that the facet names."""
    event = _event(listener, "function_lineage", "FUNCTION", datetime.now(timezone.utc))
    event["run"]["facets"][FACET] = _facet("RunFacet", function)
    event["inputs"] = [each for source in function.get("sources", ()) for each in source.get("locations", {}).values()]
    return event


def _view_event(listener: jvm.Listener, view: View, time: datetime) -> dict[str, Any]:
    def with_facets(dataset: dict[str, Any]) -> dict[str, Any]:
        return dataset | {"facets": {name: _facet("DatasetFacet", each) for name, each in dataset["facets"].items()}}

    event = _event(listener, f"create_view.{view.dataset['name'].replace('.', '_')}", "VIEW", time)
    event["job"]["facets"]["sql"] = _facet("JobFacet", {"query": view.sql, "dialect": "spark"})
    return event | {"inputs": [*map(with_facets, view.sources)], "outputs": [with_facets(view.dataset)]}


def _facet(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    return {"_producer": PRODUCER, "_schemaURL": f"{SPECIFICATION}#/$defs/{kind}", **content}


def _event(listener: jvm.Listener, step: str, kind: str, time: datetime) -> dict[str, Any]:
    """A run of its own under the application."""
    parent = {"run": {"runId": listener.run}, "job": {"namespace": listener.namespace, "name": listener.job}}
    job_type = {"processingType": "NONE", "integration": "SPARK", "jobType": kind}
    return {
        "eventType": "COMPLETE",
        "eventTime": time.isoformat(),
        "producer": PRODUCER,
        "schemaURL": f"{SPECIFICATION}#/$defs/RunEvent",
        "run": {"runId": str(uuid.uuid4()), "facets": {"parent": _facet("RunFacet", parent)}},
        "job": {
            "namespace": listener.namespace,
            "name": f"{listener.job}.{step}",
            "facets": {"jobType": _facet("JobFacet", job_type)},
        },
    }
