"""What a rebuild and an upgrade cost in answers, and how long a gate waits on a busy machine."""

import statistics
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from itertools import islice, pairwise

import httpx2
from neo4j.exceptions import DriverError, Neo4jError

from benchmarks.measuring import bodies_of, post_batches, post_singly, row
from benchmarks.speed import Calendar, grow
from tests.support.collector import Collector, eventually, upriver
from tests.support.neo4j import Cypher
from tests.support.releases import previous_release

DAYS, BUSY = 10, 4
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
    """A check is work for the query server, and waits for the projector to take in the events before it."""
    gates(collector, calendar, "on an idle machine")
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(BUSY)]
    try:
        gates(collector, calendar, f"beside {BUSY} busy processes")
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def gates(collector, calendar, when):
    def check(number):
        began = time.monotonic()
        sql = f"CREATE OR REPLACE TABLE layer1.table_0 AS SELECT field_0 + {number} AS field_0 FROM layer0.table_0"
        doubts = collector.post("/check", {"sql": sql, "namespace": TABLE["namespace"]})["doubts"]
        return time.monotonic() - began, any(doubt["kind"] == "incomplete" for doubt in doubts)

    check(0)
    row(f"A check {when}", f"{statistics.median(check(number)[0] for number in range(9)) * 1000:.0f} ms")
    post_batches(collector, bodies_of(calendar.next_days(1)))
    took, gave_up = check(0)
    row("... right after a day's events", f"{took:.1f} s{', and gave up waiting' * gave_up}")
    waits = post_singly(collector.url, islice(calendar.next_days(1), 150), connections=1)
    row("... a listener's wait, p99", f"{waits['p99_ms']:.1f} ms")
    collector.settle()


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
