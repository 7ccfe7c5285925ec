"""Runs the baseline and Upriver on this machine, checks Upriver's answers, and prints the figures as Markdown."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import growth, kafka, shapes, speed, takeover

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("what", nargs="?", choices=["speed", "shapes", "growth", "kafka", "takeover"], default="speed")
parser.add_argument("--runs", type=int, help="speed: afterwards, grow the store to this many runs and measure again")
parser.add_argument(
    "--shape",
    action="append",
    default=[],
    choices=[s.__name__ for s in (*shapes.SHAPES, *growth.SHAPES, growth.daily_partitions)],
)
arguments = parser.parse_args()

with tempfile.TemporaryDirectory(prefix="upriver-benchmark-") as scratch:
    if arguments.what == "speed":
        speed.measure(Path(scratch), arguments.runs)
    elif arguments.what == "shapes":
        shapes.measure(Path(scratch), arguments.shape)
    elif arguments.what == "growth":
        growth.measure(Path(scratch), arguments.shape)
    elif arguments.what == "takeover":
        takeover.measure(Path(scratch))
    else:
        kafka.measure(Path(scratch))
