"""Runs the baseline and Upriver on this machine, checks Upriver's answers, and prints the figures as Markdown."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import growth, ingest, kafka, recorded, shapes, speed, takeover

BENCHMARKS = {
    "speed": lambda scratch: speed.measure(scratch, arguments.runs),
    "ingest": ingest.measure,
    "recorded": recorded.measure,
    "shapes": lambda scratch: shapes.measure(scratch, arguments.shape),
    "growth": lambda scratch: growth.measure(scratch, arguments.shape),
    "kafka": kafka.measure,
    "takeover": takeover.measure,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("what", nargs="?", choices=BENCHMARKS, default="speed")
parser.add_argument("--runs", type=int, help="speed: afterwards, grow the store to this many runs and measure again")
parser.add_argument(
    "--shape",
    action="append",
    default=[],
    choices=[s.__name__ for s in (*shapes.SHAPES, *growth.SHAPES, growth.daily_partitions)],
)
arguments = parser.parse_args()

with tempfile.TemporaryDirectory(prefix="upriver-benchmark-") as scratch:
    BENCHMARKS[arguments.what](Path(scratch))
