"""How long `upriver check --spark` takes for three small jobs: `python -m benchmarks.spark_check`.

The yardstick is the least that a real run of them costs: starting PySpark three times, for one row each.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import row
from tests.support.collector import UPRIVER, Collector, environment
from tests.support.dry_runs import edited, repository, write

CHARGING = Path(__file__).parents[1] / "tests" / "data" / "charging"
JOBS = ("ingest_sessions.py", "bill_sessions.py", "charger_daily.py")
ONE_ROW = "from pyspark.sql import SparkSession; SparkSession.builder.getOrCreate().range(1).collect()"


def seconds(command, folder, exit_code):
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment(LAKE="/lake"), capture_output=True, text=True)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return time.perf_counter() - began


def measure(scratch, rounds):
    files = {file.name: file.read_text() for file in (CHARGING / "project" / "jobs").glob("*.py")}
    write(home := repository(scratch / "jobs", files), edited(files, {"bill_sessions.py": [("* 1.2)", "* 12)")]}))
    with Collector(scratch / "data") as collector:
        collector.run("import", CHARGING / "three-days.jsonl.gz")
        collector.settle()
        check = [*UPRIVER, "check", "--base", "HEAD", "--url", collector.url]
        check += [word for job in JOBS for word in ("--spark", f"{job} 2026-12-31")]
        checks = [seconds(check, home, 3) for _ in range(rounds)]
    starts = sum(seconds([sys.executable, "-c", ONE_ROW], scratch, 0) for _ in JOBS)
    row("Check, s", "Slowest, s", "Three starts of PySpark, s", "Ratio")
    row(*["---"] * 4)
    median = statistics.median(checks)
    row(*(f"{each:.1f}" for each in (median, max(checks), starts, median / starts)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spark_check", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="how often the check runs; the median counts")
    with tempfile.TemporaryDirectory(prefix="upriver-benchmark-") as folder:
        measure(Path(folder), parser.parse_args().rounds)
