"""`upriver history` on a million queries of 2,000 shapes, beside a plain read of the same file."""

import argparse
import csv
import os
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from benchmarks.measuring import row
from tests.support.collector import UPRIVER, Collector, environment

SHAPES, TABLES, NAMESPACE = 2000, 200, "snowflake://acme-bench"
_READ = """-- Looker Query Context '{{"user_id":{n},"history_slug":"{n:x}"}}'
SELECT o.c{column}, c.region, date_trunc('day', o.placed_at) AS day, sum(o.amount) AS revenue, count(*) AS orders
FROM sales.t{table} o JOIN crm.customers c ON c.id = o.customer_id
WHERE o.placed_at >= '{day}' AND o.status IN ({statuses}) AND o.amount > {n}.50 AND c.email <> 'user{n}@example.com'
GROUP BY 1, 2, 3 ORDER BY revenue DESC LIMIT 500"""
_WRITE = """INSERT INTO mart.m{table} (day, kind, revenue)
SELECT o.placed_at::date, o.c{column}, sum(o.amount) FROM sales.t{table} o
WHERE o.placed_at >= '{day}' AND o.status IN ({statuses}) AND o.batch = {n} GROUP BY 1, 2"""


def write_history(path, count):
    """No two texts are the same. A tenth of the shapes write."""
    random, start = Random(1), datetime.now(UTC) - timedelta(days=30)
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["QUERY_TEXT", "END_TIME", "USER_NAME", "DATABASE_NAME", "SCHEMA_NAME", "EXECUTION_STATUS"])
        for n in range(count):
            (column, table), ended = divmod(n % SHAPES, TABLES), start + timedelta(days=29 * n / count)
            statuses = ", ".join(f"'s{each}'" for each in range(random.randint(1, 6)))
            text = (_READ if column else _WRITE).format(
                n=n, column=column, table=table, day=ended.date(), statuses=statuses
            )
            rows.writerow([text, f"{ended:%F %T.%f} +0000", f"USER{random.randrange(50)}", "SHOP", "SALES", "SUCCESS"])


def measure(scratch, count):
    write_history(path := scratch / "history.csv", count)
    began = time.perf_counter()
    with path.open(newline="") as file:
        assert sum(1 for _ in csv.reader(file)) == count + 1
    plain = time.perf_counter() - began
    with Collector(scratch / "data") as collector:
        collector.settle()
        flags = ("--dialect", "snowflake", "--namespace", NAMESPACE, "--url", collector.url)
        began = time.perf_counter()
        command = subprocess.Popen([*UPRIVER, "history", path, *flags], env=environment())
        _, status, usage = os.wait4(command.pid, 0)
        took = time.perf_counter() - began
        assert status == 0
        assert collector.settle()["events"] == SHAPES
        [reader] = collector.get("/impact", namespace=NAMESPACE, name="SHOP.SALES.T7", column="c3")["readers"]
        job = collector.get("/job", namespace=NAMESPACE, name=reader["name"])
        assert job["facets"]["upriver_query"]["count"] == count // SHAPES
    row("Queries", "File", "Until in the graph", "Times a plain read", "The command's processor time", "Its memory")
    row(*["---"] * 6)
    size, busy = path.stat().st_size / 1e6, usage.ru_utime + usage.ru_stime
    figures = (
        f"{size:.0f} MB",
        f"{took:.0f} s",
        f"{took / plain:.0f}",
        f"{busy:.0f} s",
        f"{usage.ru_maxrss / 1e3:.0f} MB",
    )
    row(f"{count:,}", *figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history", description=__doc__)
    parser.add_argument("--queries", type=int, default=1_000_000, help=f"a multiple of {SHAPES}")
    with tempfile.TemporaryDirectory(prefix="upriver-benchmark-") as folder:
        measure(Path(folder), parser.parse_args().queries)
