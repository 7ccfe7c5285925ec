"""Rates, waits, query times, disk and memory on the lakehouse, young and with ten times the history."""

from datetime import timedelta

from benchmarks.lakehouse import CATALOG, FIRST_DAY, Lakehouse, column_name, table_name
from benchmarks.measuring import (
    Asker,
    bodies_of,
    bytes_on_disk,
    memory_mb,
    post_batches,
    post_singly,
    until_projected,
)
from benchmarks.yardstick import yardstick_of
from tests.support.collector import Collector

LAKE = Lakehouse()
DAYS = 4
HISTORY = 10
APPLICATIONS_A_DAY = len(LAKE.written_tables())


class Calendar:
    """Hands out the lakehouse's days in order."""

    def __init__(self):
        self.day = 0

    def next_days(self, count):
        self.day += count
        return LAKE.applications(range(self.day - count, self.day))


def questions(today):
    """Each with a check of its answer against the workload's own truth."""
    top = [(LAKE.layers, position) for position in range(LAKE.width)]
    earlier = today // 2

    def around(table, **more):
        return {"namespace": CATALOG, "name": table_name(table), "direction": "upstream", "depth": 10, **more}

    def columns_are(table, day):
        truth = {(table_name(source), column_name(index)) for source, index in LAKE.upstream((table, 19), day)}
        return lambda graph: {(e["source"]["name"], e["source"]["column"]) for e in graph["columnEdges"]} == truth

    def tables_are(table):
        truth, frontier = set(), {table}
        while frontier := {source for each in frontier if each[0] for source in LAKE.inputs(each)}:
            truth |= set(map(table_name, frontier))
        return lambda graph: {edge["source"]["name"] for edge in graph["edges"]} == truth

    def run_is(table):
        direct = sum(map(len, LAKE.mapping(table, LAKE.revision(table, today))))
        return lambda graph: sum(edge["type"] == "DIRECT" for edge in graph["columnEdges"]) == direct

    def by_id(table):
        application = LAKE.run_id(table, earlier, "app")
        query = {"externalId": f"application_{application[-12:]}"}
        return "/runs", query, lambda page: page["items"][0]["runId"] == application

    evening = (FIRST_DAY + timedelta(days=earlier + 0.999)).isoformat()
    lists = [(path, {}, lambda page: len(page["items"]) == 100) for path in ("/runs", "/datasets", "/jobs")]
    return {
        "10-hop column query": [("/graph", around(t, column="field_19"), columns_are(t, today)) for t in top],
        "10-hop table query": [("/graph", around(t), tables_are(t)) for t in top],
        "One run's lineage": [(f"/runs/{LAKE.run_id(t, today, 'app')}/lineage", {}, run_is(t)) for t in top],
        "10-hop column query `at=`": [
            ("/graph", around(t, column="field_19", at=evening), columns_are(t, earlier)) for t in top
        ],
        "Runs by a Spark application id": [*map(by_id, top)],
        "Lists of runs, datasets and jobs": lists * 10,
    }


def query_times(collector, today):
    asker = Asker(collector.url)
    return {measure: asker.median_ms(asked, rounds=4) for measure, asked in questions(today).items()}


def listeners(collector, yardstick, measure, applications):
    work = list(applications)
    seconds = until_projected(collector, lambda: post_singly(collector.url, work))
    return yardstick.note_rate(measure, 6 * len(work), seconds)


def batches(collector, yardstick, measure, applications):
    bodies = bodies_of(applications)
    yardstick.note_rate(measure, len(bodies), until_projected(collector, lambda: post_batches(collector, bodies)))


def bulk(collector, yardstick, calendar):
    batches(collector, yardstick, "Batch route", calendar.next_days(3 * DAYS))
    bodies = bodies_of(calendar.next_days(4 * DAYS))
    (file := collector.data.with_name("events.jsonl")).write_bytes(b"\n".join(bodies))
    yardstick.note_rate("`import`", len(bodies), until_projected(collector, lambda: collector.run("import", file)))


def grow(collector, calendar, day):
    bodies = (body for bodies in calendar.next_days(max(0, day - calendar.day)) for body in bodies)
    until_projected(collector, lambda: post_batches(collector, bodies))


def measure_large(collector, yardstick, calendar, runs):
    grow(collector, calendar, -(-runs // (2 * APPLICATIONS_A_DAY)))
    store = f"with {2 * APPLICATIONS_A_DAY * calendar.day:,} runs"
    for name, milliseconds in query_times(collector, calendar.day - 1).items():
        yardstick.note_wait(f"{name}, {store}", milliseconds)
    listeners(collector, yardstick, f"Events into the graph, {store}", calendar.next_days(DAYS))
    batches(collector, yardstick, f"Batch route, {store}", calendar.next_days(2 * DAYS))
    yardstick.note(f"Memory, {store}", f"{memory_mb(collector):.0f} MB")


def measure_young_and_old(collector, yardstick, calendar):
    # The JVM has just started again, and is given the same events once to warm up on.
    collector.rebuild()
    young = query_times(collector, calendar.day - 1)
    young_rate = listeners(collector, yardstick, "Events into the graph", calendar.next_days(DAYS))
    waits = post_singly(collector.url, calendar.next_days(1), connections=1)
    yardstick.note_wait("One listener's wait, median", waits["p50_ms"])
    yardstick.note_wait("One listener's wait, p99", waits["p99_ms"])
    young_memory = memory_mb(collector)
    bulk(collector, yardstick, calendar)

    grow(collector, calendar, HISTORY * DAYS)
    old, aged = query_times(collector, calendar.day - 1), f"with {HISTORY} times the history"
    old_rate = listeners(collector, yardstick, f"Events into the graph, {aged}", calendar.next_days(DAYS))
    yardstick.note("... against the first history", "", f"{young_rate / old_rate:.2f} times as long")
    for name in young:
        yardstick.note_wait(name, young[name])
        yardstick.note(f"... {aged}", f"{old[name]:.1f} ms", f"{old[name] / young[name]:.2f} times as long")
    yardstick.note("Memory without Neo4j", f"{young_memory:.0f} MB, then {memory_mb(collector):.0f} MB")


def measure_rebuild(collector, yardstick, calendar):
    # A rebuild is asked of a collector that has been running, so the JVM is warmed up first.
    grow(collector, calendar, calendar.day + DAYS)
    events = collector.get("/status")["events"]
    seconds = until_projected(collector, collector.rebuild)
    yardstick.note_rate(f"`rebuild` of {events // 3:,} runs", events, seconds)
    yardstick.note("Memory after that backlog", f"{memory_mb(collector):.0f} MB")
    Asker(collector.url).median_ms(questions(calendar.day - 1)["10-hop column query"], rounds=1)


def measure(scratch, runs=None):
    collector, calendar = Collector(scratch / "data"), Calendar()
    with yardstick_of(LAKE.applications(range(DAYS))) as yardstick:
        with collector:
            listeners(collector, yardstick, "Events into an empty graph, cold JVM", calendar.next_days(DAYS))
        young_size, young_days = bytes_on_disk(collector.data), calendar.day

        with collector:
            measure_young_and_old(collector, yardstick, calendar)
        further = (calendar.day - young_days) * APPLICATIONS_A_DAY
        grown = {part: (size - young_size[part]) // further for part, size in bytes_on_disk(collector.data).items()}
        parts = ", ".join(f"{part} {size:,}" for part, size in grown.items())
        yardstick.note("Bytes per further application", f"{sum(grown.values()):,}", parts)

        with collector:
            measure_rebuild(collector, yardstick, calendar)
            if runs:
                measure_large(collector, yardstick, calendar, runs)
