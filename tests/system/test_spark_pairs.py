"""Which of Spark's own plans the check takes for equal. One script writes a table for each pair."""

import gzip
import json
from pathlib import Path

import pytest
import yaml

from tests.support.dry_runs import repository, shared_spark, write

pytestmark = pytest.mark.slow
DATA = Path(__file__).parents[1] / "data"
PAIRS = yaml.safe_load((DATA / "spark_pairs.yaml").read_text())
START = """
import datetime
from pyspark.sql import SparkSession, Window as W, functions as F
spark = SparkSession.builder.getOrCreate()
s, d, q = spark.table("volt.sessions"), spark.table("volt.drivers"), spark.sql
s.createTempView("S")
d.createTempView("D")
"""


def script(side):
    pairs = ((f"{kind}{at}", pair) for kind, each in PAIRS.items() for at, pair in enumerate(each))
    return {"job.py": START + "".join(f'({pair[side]}).write.parquet("/pairs/{name}")\n' for name, pair in pairs)}


@pytest.fixture(scope="module")
def answer(collector, tmp_path_factory):
    collector.send(map(json.loads, gzip.decompress((DATA / "charging/three-days.jsonl.gz").read_bytes()).splitlines()))
    folder = repository(tmp_path_factory.mktemp("pairs"), script(0))
    write(folder, script(1))
    with shared_spark(tmp_path_factory.mktemp("spark"), collector) as dry_runs:
        return dry_runs.check(folder, "job.py")


def test_all_that_differ_are_found_and_no_others(answer):
    changed = {change["name"].removeprefix("/pairs/") for change in answer["changes"]}
    assert changed == {f"different{at}" for at in range(len(PAIRS["different"]))}


def test_each_change_shows_what_differs_and_where(answer):
    assert all(each["before"] != each["after"] and each["line"].startswith("job.py:") for each in answer["changes"])


def test_no_part_of_a_plan_is_left_in_doubt(answer):
    assert {doubt["kind"] for doubt in answer["doubts"]} == {"target"}
