"""Rates on what Spark's listener really sent, plans included: one recorded day of four applications, day after day."""

import gzip
import json
import re
import uuid
from datetime import date, timedelta
from functools import cache
from itertools import groupby
from pathlib import Path

from benchmarks.measuring import bodies_of, post_batches, post_singly, until_projected
from benchmarks.yardstick import yardstick_of
from tests.support.collector import Collector

RECORDING = Path(__file__).parents[1] / "tests/data/charging/three-days.jsonl.gz"
# The last of the three days, and when its jobs ran.
RECORDED_DAY, RAN_ON = "2026-12-30", "2026-12-31"
FIRST_DAY = date(2016, 1, 1)
DAYS, HISTORY = 80, 10

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_EXPRESSION_ID = re.compile(r'(?<="id":)\d+(?=,"jvmId")')


@cache
def _recorded_applications():
    lines = gzip.decompress(RECORDING.read_bytes()).splitlines()
    events = [event for event in map(json.loads, lines) if event["producer"].endswith("/spark")]
    applications = [list(each) for _, each in groupby(events, lambda event: event["job"]["name"].partition(".")[0])]
    return [[json.dumps(event, separators=(",", ":")) for event in each] for each in applications[-4:]]


def _on(text, number):
    """With another day's dates, and with other ids of runs, JVMs, applications and expressions, as a real day has."""
    day = FIRST_DAY + timedelta(number)
    text = text.replace(RAN_ON, "\0").replace(RECORDED_DAY, str(day)).replace("\0", str(day + timedelta(1)))
    text = _UUID.sub(lambda found: str(uuid.UUID(int=uuid.UUID(found[0]).int + (number << 96))), text)
    text = _EXPRESSION_ID.sub(lambda found: str(int(found[0]) + number), text)
    return text.replace('"local-1', f'"local-{number}').encode()


def applications(days):
    return [[_on(text, day) for text in texts] for day in days for texts in _recorded_applications()]


def check_partitions(collector, days):
    """Every day's literal has become a partition of its own."""
    [table] = collector.get("/datasets", q="volt.billing")["items"]
    found = collector.get("/dataset/partitions", namespace=table["namespace"], name=table["name"], limit=1000)
    assert len(found["items"]) == days, found


def measure(scratch):
    def rate(yardstick, measure, first):
        work = applications(range(first, first + DAYS))
        seconds = until_projected(collector, lambda: post_singly(collector.url, work))
        return yardstick.note_rate(measure, len(bodies_of(work)), seconds)

    def grow(days):
        until_projected(collector, lambda: post_batches(collector, bodies_of(applications(days))))

    with yardstick_of(applications(range(DAYS))) as yardstick, Collector(scratch / "data") as collector:
        grow(range(DAYS))
        young = rate(yardstick, f"Events into the graph, after {DAYS} days", DAYS)
        grow(range(2 * DAYS, HISTORY * DAYS))
        old = rate(yardstick, f"Events into the graph, after {HISTORY * DAYS} days", HISTORY * DAYS)
        yardstick.note("... against the first history", "", f"{young / old:.2f} times as long")
        check_partitions(collector, (HISTORY + 1) * DAYS)
