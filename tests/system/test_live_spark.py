"""Real Spark, with the official listener and the settings that the collector gives out, over HTTP."""

import socket

import pytest

from tests.support.collector import Collector
from tests.support.neo4j import Cypher
from tests.support.recordings import true_edges, value_edges
from tests.support.spark import JOBS, LISTENER, PLANS, listener_jar, run_job

pytestmark = pytest.mark.slow
UNTOUCHED_JOB = """
import os, sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
orders = spark.read.parquet(os.environ["LAKE"] + "/raw/orders")
for times in (2, 3):
    result = orders.mapInPandas(lambda batches: (each[["amount"]] * times for each in batches), "amount double")
    print(sys.argv[1], result.schema["amount"].metadata, sum(row.amount for row in result.collect()))
"""
ARROW_JOB = """
import os
from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
people = spark.read.parquet(os.environ["LAKE"] + "/raw/customers").select("id", "name", "country").toPandas()
people["label"] = people["name"] + people["country"]
spark.createDataFrame(people).select(F.upper("label").alias("loud")).write.parquet(os.environ["LAKE"] + "/labels")
spark.stop()
"""


def settings_of(collector):
    settings = collector.get("/setup")["spark"]
    assert settings.pop("spark.jars.packages").endswith(listener_jar().stem.rpartition("-")[2])
    return settings | {
        "spark.openlineage.transport.auth.apiKey": "spark-token",
        "spark.openlineage.transport.compression": "gzip",
    }


def test_a_live_job_shows_over_rest_and_in_cypher(tmp_path):
    with Collector(tmp_path / "data", token="spark-token") as collector:
        for command in ("seed.py", "shop_clean.py", "shop_value.py net", "shop_scores.py contacts"):
            script, *arguments = command.split()
            run_job([JOBS / script, *arguments], tmp_path, settings_of(collector))
        collector.settle()

        applications = collector.get("/runs", topLevel=True)["items"]
        assert [(run["job"]["name"], run["state"]) for run in applications] == [
            (name, "COMPLETED") for name in ("shop_contacts", "shop_value", "shop_clean")
        ]
        found = {
            edge for run in applications[1:] for edge in value_edges(collector.get(f"/runs/{run['runId']}/lineage"))
        }
        assert found == {
            edge
            for edge in true_edges("shop", f"{tmp_path}/lake")
            if "report" not in edge[2].removeprefix(str(tmp_path))
        }

        cypher = Cypher.of(collector)
        reached = cypher("MATCH (:Column {name: 'email'})-[:FLOWS_TO*]->(c) RETURN DISTINCT c.dataset, c.name")
        cypher.close()
        assert sorted(reached) == [
            (f"{tmp_path}/lake/scores/contacts", "email_domain"),
            ("shop.customer_value", "email_hash"),
            ("shop.customers", "email_hash"),
        ]


def test_functions_that_the_helper_was_not_developed_on(tmp_path):
    """With `-s`, this prints the figures of docs/guides/whole-row.md."""
    from tests.support.whole_row import Score, cases_of

    read, probed = Score(), Score()
    run_job([JOBS / "seed.py"], tmp_path, {})
    with Collector(tmp_path / "data", token="spark-token") as collector:
        settings = settings_of(collector) | {"spark.upriver.probe": "true"}
        run_job([JOBS / "whole_row" / "labelled.py", "kept_aside"], tmp_path, settings)
        collector.settle()

        for name, case in cases_of("kept_aside").items():
            path = f"{tmp_path}/lake/kept_aside/{name}"
            graph = collector.get("/graph", namespace="file", name=path, direction="upstream", columns=True)
            read.true |= {(name, output, source) for output, sources in case.truth.items() for source in sources}
            for edge in (each for each in graph["columnEdges"] if each["type"] == "DIRECT"):
                source = "c." * edge["source"]["name"].endswith("customers") + edge["source"]["column"]
                (probed if edge["origin"] == "probe" else read).found.add((name, edge["target"]["column"], source))
            gaps = {gap["column"] for gap in graph["gaps"]}
            read.lost |= {edge for edge in read.true - read.found if edge[0] == name and edge[1] not in gaps}
        column = next(iter(cases_of("kept_aside")["piped"].truth))
        tree = collector.run("upstream", f"{tmp_path}/lake/kept_aside/piped.{column}").stdout

    probed.true, probed.found = read.true, probed.found | read.found
    print(f"\nRead: {read}\nProbed too: {probed}")
    assert len(read.found & read.true) >= 0.75 * len(read.true)
    assert len(probed.found & read.true) >= 0.9 * len(read.true)
    assert len(probed.found - read.true) * 40 <= len(probed.found)
    assert read.lost == set()
    assert "piped" in tree.splitlines()[1]
    assert "from the code" in tree


def test_a_job_that_is_left_alone_runs_as_before_while_the_collector_is_down(tmp_path):
    (tmp_path / "job.py").write_text(UNTOUCHED_JOB)
    run_job([JOBS / "seed.py"], tmp_path, {})
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        transport = {
            "spark.openlineage.transport.type": "http",
            "spark.openlineage.transport.url": f"http://127.0.0.1:{refusing.getsockname()[1]}",
        }
        job = run_job(["-m", "upriver_spark", "job.py", "sum"], tmp_path, LISTENER | PLANS | transport)

    assert job.stdout.splitlines() == ["sum {} 469.0", "sum {} 703.5"]
    assert job.stderr.count("upriver_spark: some column lineage is lost") == 1


def test_the_arrow_setting_keeps_a_small_pandas_frame_traceable(tmp_path):
    (tmp_path / "job.py").write_text(ARROW_JOB)
    run_job([JOBS / "seed.py"], tmp_path, {})
    with Collector(tmp_path / "data", token="spark-token") as collector:
        arrow = {
            "spark.sql.execution.arrow.pyspark.enabled": "true",
            "spark.sql.execution.arrow.localRelationThreshold": "0",
        }
        run_job(["-m", "upriver_spark", "job.py"], tmp_path, settings_of(collector) | arrow)
        collector.settle()
        path = f"{tmp_path}/lake/labels"
        graph = collector.get("/graph", namespace="file", name=path, direction="upstream", columns=True)

    edges = {(edge["source"]["column"], edge["target"]["column"]) for edge in graph["columnEdges"]}
    assert (edges, graph["gaps"]) == ({("name", "loud"), ("country", "loud")}, [])


def test_reads_to_the_driver_and_views_count_as_uses(tmp_path):
    with Collector(tmp_path / "data", token="spark-token") as collector:
        run_job([JOBS / "driver.py"], tmp_path, settings_of(collector))
        collector.settle()
        people = collector.get("/search", q="default.people", kind="dataset")["items"][0]

        def impact(column):
            answer = collector.get("/impact", namespace=people["namespace"], name=people["name"], column=column)
            assert answer["doubts"] == []
            reached = [table["name"].rpartition("/")[2] for table in answer["datasets"]]
            return len(answer["readers"]), reached

        assert impact("blocked") == impact("valid") == (1, ["bills", "default.birthdays", "default.years"])
        assert impact("born") == (0, ["default.birthdays", "default.years"])
        assert (impact("email")[0], impact("fax")) == (1, (0, []))
        unused = collector.get("/reports/unused-columns")["items"]
        assert sorted((row["column"]["column"], row["certain"]) for row in unused) == [("amount", True), ("fax", True)]
