"""What one of the lakehouse's events costs each process, here and, taking turns, in the last release."""

import statistics
from contextlib import ExitStack

from benchmarks.measuring import cpu_seconds, post_batches, post_singly, row, until_projected
from benchmarks.speed import DAYS, LAKE
from benchmarks.yardstick import yardstick_of
from tests.support.collector import Collector
from tests.support.releases import previous_release

WARM_DAYS, ROUNDS = 12, 3


def one_round(collector, yardstick, name, work):
    """Events a second, and each process's milliseconds of CPU for one."""
    events, before = sum(map(len, work)), cpu_seconds(collector)
    seconds = until_projected(collector, lambda: post_singly(collector.url, work))
    spent = [1000 * (after - before[process]) / events for process, after in cpu_seconds(collector).items()]
    return [yardstick.note_rate(f"Events into the graph, {name}", events, seconds), *spent]


def measure(scratch):
    trees = {"current": {}, "previous": previous_release(scratch / "release")}
    rounds = {name: [] for name in trees}
    with ExitStack() as running, yardstick_of(LAKE.applications(range(DAYS))) as yardstick:
        collectors = {
            name: running.enter_context(Collector(scratch / name / "data", env=env)) for name, env in trees.items()
        }
        warming = [body for bodies in LAKE.applications(range(WARM_DAYS)) for body in bodies]
        for collector in collectors.values():
            until_projected(collector, lambda collector=collector: post_batches(collector, warming))
        for first in range(WARM_DAYS, WARM_DAYS + ROUNDS * DAYS, DAYS):
            work = list(LAKE.applications(range(first, first + DAYS)))
            for name, collector in collectors.items():
                rounds[name].append(one_round(collector, yardstick, name, work))
    print()
    row(f"Median of {ROUNDS} rounds", "Events/s", "Server, ms", "Projector, ms", "Neo4j, ms")
    row(*["---"] * 5)
    for name, figures in rounds.items():
        rate, *spent = map(statistics.median, zip(*figures, strict=True))
        row(name, f"{rate:,.0f}", *(f"{each:.3f}" for each in spent))
