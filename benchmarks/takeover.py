"""What a rebuild and an upgrade cost in answers, and how long a gate waits on a busy machine."""

import statistics
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from itertools import pairwise

import httpx2
from neo4j.exceptions import DriverError, Neo4jError

from benchmarks.measuring import post_singly, row
from benchmarks.speed import Calendar, grow
from tests.support.collector import Collector, eventually, upriver
from tests.support.neo4j import Cypher
from tests.support.releases import previous_release

DAYS = 10
TABLE = {"namespace": "hive://metastore:9083", "name": "layer0.table_0", "depth": 2}


def measure(scratch):
    row("Measure", "Result")
    row("---", "---")
    calendar = Calendar()
    with Collector(scratch / "data", env=previous_release(scratch / "release")) as old:
        grow(old, calendar, DAYS)
        with asking(old) as answered:
            began = time.monotonic()
            assert upriver(*old.arguments(), "--prepare").returncode == 0
            row(f"`serve --prepare` of {old.get('/status')['events']:,} events", seconds_since(began))
        row("... longest time without an answer", longest_gap(answered))
        grow(old, calendar, DAYS + 1)
        began = time.monotonic()
    with Collector(**old.flags) as collector:
        collector.get("/impact", **TABLE)
        row("From stopping the old release to the new one's first answer", seconds_since(began))
        collector.settle()
        row("... and to its having the day's events that came after the preparation", seconds_since(began))
        measure_rebuild(collector, calendar)
        measure_gate(collector, calendar)


def measure_rebuild(collector, calendar):
    with closing(Cypher.of(collector)) as cypher, asking(collector) as answered:
        projection = "MATCH (m:Upriver) RETURN m.projection"
        before, began = cypher(projection), time.monotonic()
        collector.post("/admin/rebuild", None)
        eventually(
            lambda: (left := collector.get("/status").get("rebuilding")) is None or left["done"] == left["total"]
        )
        caught_up = time.monotonic()
        row("`rebuild`, until it has caught up", seconds_since(began))
        collector.rebuilt()
        collector.get("/impact", **TABLE)
        row("... from then to the new graph's first answer", seconds_since(caught_up))
        eventually(lambda: read(cypher, projection) not in (None, before))
        row("... and to its first over Bolt, on a connection from before", seconds_since(caught_up))
        time.sleep(5)
    row("... longest time without an answer", longest_gap(answered))


def measure_gate(collector, calendar):
    """A gate waits for the events before it, and so for the projector."""
    for busy in (0, 4):
        loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy)]
        try:
            waits, doubted, acknowledged = [], 0, []
            for _ in range(5):
                acknowledged.append(post_singly(collector.url, calendar.next_days(1), connections=1)["p99_ms"])
                began = time.monotonic()
                doubts = collector.get("/impact", **TABLE, wait=True)["doubts"]
                waits.append(time.monotonic() - began)
                doubted += any(doubt["kind"] == "incomplete" for doubt in doubts)
                collector.settle()
        finally:
            for loop in loops:
                loop.kill()
                loop.wait()
        beside = f"beside {busy} busy processes"
        row(f"A gate after a day's events, {beside}", f"{statistics.median(waits):.1f} s; {doubted} of 5 gave up")
        row("... a listener's wait meanwhile, p99", f"{statistics.median(acknowledged):.1f} ms")


def read(cypher, statement):
    try:
        return cypher(statement)
    except (DriverError, Neo4jError):
        return None


@contextmanager
def asking(collector):
    """Gives the times at which a question was answered. None may be refused."""
    answered, statuses, over = [time.monotonic()], set(), threading.Event()

    def ask():
        with httpx2.Client(timeout=60) as http:
            while not over.wait(0.1):
                statuses.add(http.get(f"{collector.url}/api/v1/impact", params=TABLE).status_code)
                answered.append(time.monotonic())

    collector.get("/impact", **TABLE)
    answered[0] = time.monotonic()
    (asker := threading.Thread(target=ask)).start()
    try:
        yield answered
    finally:
        over.set()
        asker.join()
    assert statuses == {200}, statuses


def longest_gap(times):
    return f"{max(later - earlier for earlier, later in pairwise(times)):.1f} s"


def seconds_since(began):
    return f"{time.monotonic() - began:.1f} s"
