"""How the time to follow a Spark plan, and to check a change of SQL, grows with the number of inputs in a union."""

import gc
import time

from benchmarks.measuring import row
from model.datasets.mapping import Flow, Table
from model.datasets.names import Name
from model.spark_plan import parse_plan, recover
from tests.support.catalyst import TARGET, column, node, written
from tests.support.warehouse import Warehouse

COLUMNS = ("a", "b", "c", "d", "e")


def seconds(count, rounds=5):
    """The inputs all have one schema, which is the hardest case for naming. The least of several rounds."""
    tables = [Table(Name("s3://lake", f"day{number}"), (), COLUMNS) for number in range(count)]
    reported = [Flow(table.name, name, name, "DIRECT") for table in tables for name in COLUMNS]
    outputs = ([column(name, number * 10 + at) for at, name in enumerate(COLUMNS)] for number in range(count))
    facet = written(node("Union", *(node("LogicalRelation", output=output) for output in outputs)))

    def once():
        began = time.process_time()
        recovery = recover(parse_plan(facet), Table(TARGET, (), COLUMNS), tables, reported, {})
        assert (len(recovery.flows), recovery.gaps) == (len(reported), ())
        return time.process_time() - began

    return min(once() for _ in range(rounds))


def check_seconds(count, rounds=3):
    """One branch changes, in a union under GROUP BY."""

    def query(change):
        branches = (f"SELECT status, amount * {n or change} AS amount FROM orders WHERE id = {n}" for n in range(count))
        return f"SELECT status, sum(amount) AS total FROM ({' UNION ALL '.join(branches)}) u GROUP BY status"

    warehouse = Warehouse({"t": query(-1)})

    def once():
        began = time.process_time()
        assert [each.node[1] for each in warehouse.check(query(-2)).differences] == ["total"]
        return time.process_time() - began

    return min(once() for _ in range(rounds))


if __name__ == "__main__":
    gc.set_threshold(50_000, 20, 100)  # as in the collector's processes
    row("Union", "Inputs", "Processor time, s", "Against 100 inputs")
    row(*["---"] * 4)
    for what, measure, count in (("Following Spark's plan", seconds, 1000), ("Checking SQL", check_seconds, 500)):
        small, large = measure(100), measure(count)
        row(what, f"{count:,}", f"{large:.2f}", f"{large / small:.1f}")
