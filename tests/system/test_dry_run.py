"""What a dry run sees, what it doubts, and that it harms nothing. TEST_JOB_PYTHON tries another PySpark."""

import json
import socket
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.collector import upriver
from tests.support.dry_runs import PYTHON, edited, git, repository, shared_spark, write
from tests.support.recordings import file_of

pytestmark = pytest.mark.slow
START = """
import datetime, os, sys
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.getOrCreate()
orders = spark.read.parquet("/lake/raw/orders")
def save(frame):
    columns = ["id AS order_id", "customer_id", "amount", "discount", "ordered_at AS order_date"]
    frame.selectExpr(*columns).write.mode("overwrite").parquet("/lake/clean/orders")
"""
FIRST_LINE = START.count("\n") + 1
MERGE = """
    spark.table("shop.customers").createTempView("fixes")
    spark.sql('''MERGE INTO shop.customers t USING fixes s ON t.customer_id = s.customer_id
                 WHEN MATCHED AND s.country = 'SE' THEN UPDATE SET country = lower(s.country)
                 WHEN NOT MATCHED THEN INSERT *''')
"""
MERGE_BY_API = """
    from delta.tables import DeltaTable
    (DeltaTable.forName(spark, "shop.customers").alias("t")
        .merge(spark.table("shop.customers").alias("s"), "t.customer_id = s.customer_id")
        .whenMatchedUpdate("s.country = 'SE'", {"country": F.lower("s.country")}).whenNotMatchedInsertAll().execute())
"""
TOP = 'top = orders.agg(F.max("amount")).first()[0]\n'
# The base, the old and the new text, and the verdict. `unknown` must name the changed line, or the one that is given.
CHANGES = {
    "time, chance and guards cancel": (
        """
        assert orders.where("amount < 0").count() == 0
        if orders.count() < 1000:
            raise ValueError("too few")
        save(orders.sample(0.5).where(F.rand() < 0.9).withColumn("ordered_at", F.lit(str(datetime.datetime.now()))))
        """,
        ("too few", "not enough"),
        "safe",
    ),
    "a merge in SQL or by Delta's API": (MERGE, (textwrap.dedent(MERGE), textwrap.dedent(MERGE_BY_API)), "safe"),
    "a parameter of an insert": (
        """spark.sql("INSERT INTO shop.customers SELECT * FROM shop.customers WHERE country = :c", {"c": "SE"})""",
        ('"SE"', '"NO"'),
        "changes",
    ),
    "a clause of a merge": (MERGE, ("'SE'", "'NO'"), "changes"),
    "a field that Catalyst's JSON omits": (
        """save(orders.withColumn("amount", F.from_json("status", "a double", {"allowComments": "true"}).a))""",
        ("true", "false"),
        "changes",
    ),
    "rows in SQL": (
        """save(orders.join(spark.sql("SELECT * FROM VALUES ('paid'), ('sent') AS t(status)"), "status"))""",
        ("sent", "lost"),
        "changes",
    ),
    "local rows": (
        """save(orders.join(spark.createDataFrame([("paid",)], ["status"]), "status"))""",
        ("paid", "sent"),
        "changes",
    ),
    "a function of an RDD": (
        "save(orders.rdd.filter(lambda row: row.amount > 1000).toDF(orders.schema))",
        ("1000", "2000"),
        "changes",
    ),
    "a JDBC query": (
        """
        query = "SELECT driver_id AS id FROM landing.drivers WHERE plan::text <> 'staff'"
        read = spark.read.format("jdbc").options(url="jdbc:postgresql://127.0.0.1:5133/dwh", password="hunter2")
        save(orders.join(read.option("query", query).load(), "id"))
        """,
        ("staff", "plus"),
        "changes",
    ),
    "the time zone": (
        'spark.sql("SET TIME ZONE \'UTC\'")\nsave(orders.withColumn("ordered_at", F.to_timestamp("ordered_at")))',
        ("UTC", "Asia/Tokyo"),
        "changes",
    ),
    "the condition of an overwrite": (
        'spark.table("shop.customers").writeTo("shop.customers").overwrite(F.col("country") == "SE")',
        ("SE", "NO"),
        "changes",
    ),
    "a bound on a made-up value": (
        f'{TOP}def capped(value):\n    return min(value, 500)\nsave(orders.where(F.col("amount") < capped(top)))',
        ("500", "600"),
        "unknown",
    ),
    "a constant behind a branch on a made-up value": (
        f"LIMIT = 100\n{TOP}if top > LIMIT: orders = orders.limit(5)\nsave(orders)",
        ("100", "200"),
        ("unknown", 2),
    ),
    "a frame that only a branch not taken writes": (
        'big = orders.where("amount > 5")\nsave(orders)\nif "--big" in sys.argv:\n    save(big)',
        ("> 5", "> 6"),
        ("unknown", 3),
    ),
    "the side of a choice that was not taken": (
        'rate = 1.5 if "--night" in sys.argv else 1.2\nsave(orders.withColumn("amount", F.col("amount") * rate))',
        ("1.5", "1.6"),
        "unknown",
    ),
    "a stream": ("save(orders)\npass", ("pass", 'spark.readStream.format("rate").load()'), "unknown"),
    "a table of unknown schema": ("save(orders)\npass", ("pass", 'spark.table("shop.nowhere")'), "unknown"),
}


@pytest.fixture(scope="module")
def production(collector):
    for recording in (Path(__file__).parents[1] / "data/charging/three-days.jsonl.gz", file_of("shop")):
        assert collector.run("import", recording).returncode == 0
    collector.settle()
    return collector


@pytest.fixture(scope="module")
def dry(production, tmp_path_factory):
    with shared_spark(tmp_path_factory.mktemp("spark"), production) as runs:
        yield runs


def job(body):
    return {"job.py": START + textwrap.dedent(body).lstrip("\n") + "\n"}


def reasons(answer):
    return "\n".join(each["reason"] for each in answer["doubts"])


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_that_a_bare_plan_would_not_show(dry, production, tmp_path, name):
    body, (old, new), expected = CHANGES[name]
    write(repository(tmp_path, job(body)), changed := edited(job(body), {"job.py": [(old.strip(), new.strip())]}))
    events = dry.events(tmp_path, "job.py")
    answer = production.post("/check", events)
    verdict, line = expected if isinstance(expected, tuple) else (expected, None)
    assert answer["verdict"] == verdict, json.dumps(answer)
    assert "hunter2" not in json.dumps(events)
    if verdict == "unknown":
        line = changed["job.py"].partition(new)[0].count("\n") + 1 if line is None else FIRST_LINE + line
        assert f"job.py:{line}:" in reasons(answer)


def test_a_script_that_hangs_is_ended_at_its_line(dry, tmp_path):
    write(repository(tmp_path, {"job.py": "pass\n"}), {"job.py": "import time\ntime.sleep(3600)\n"})
    answer = dry.check(tmp_path, "job.py", seconds=3)
    assert answer["verdict"] == "unknown"
    assert "job.py:2: it was still running after 3 s" in reasons(answer)


def test_nothing_is_written_sent_or_started(dry, tmp_path):
    outside, home = tmp_path / "outside", tmp_path / "home"
    write(outside, {"kept.txt": "kept"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        harmless = [
            f"orders.write.parquet('{outside}/by_spark')",
            f"orders.write.option('path', '{outside}/table').saveAsTable('shop.copy')",
            f"spark.sql(\"INSERT OVERWRITE DIRECTORY '{outside}' USING parquet SELECT 1 AS a\")",
            f"orders.write.jdbc('jdbc:postgresql://127.0.0.1:{port}/db', 'orders')",
            "import tempfile; open(tempfile.mkdtemp() + '/scratch', 'w').write('allowed')",
        ]
        stopped = [
            "open('report.txt', 'w').write('x')",
            f"os.remove('{outside}/kept.txt')",
            f"import shutil; shutil.rmtree('{outside}')",
            f"import sqlite3; sqlite3.connect('{outside}/state.db')",
            f"import urllib.request; urllib.request.urlopen('http://127.0.0.1:{port}/')",
            f"import subprocess; subprocess.run(['touch', '{outside}/started'])",
            f"orders.toPandas().to_csv('{outside}/new/orders.csv')",
            f"import pyarrow.parquet as pq, pyarrow; pq.write_table(pyarrow.table({{'a': [1]}}), '{outside}/a')",
            f"spark.sql(\"FROM range(1) INSERT OVERWRITE DIRECTORY '{outside}' SELECT 1 INSERT INTO t SELECT 1\")",
            f"orders.rdd.saveAsTextFile('{outside}/text')",
            f"spark._jvm.org.apache.hadoop.fs.Path('{outside}')",
            f"orders._jdf.write().parquet('{outside}/by_java')",
        ]
        # Native code that no audit hook sees.
        native = [f"import pyarrow; pyarrow.OSFile('{outside}/native', 'w')"] * (sys.platform == "linux")
        lines = [f"with __import__('contextlib').suppress(OSError): {each}" for each in (*stopped, *native)]
        write(repository(home, job("pass")), job("\n".join([*harmless, *lines])))
        answer = dry.check(home, "job.py")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"kept.txt": "kept"}
    assert git(home, "status", "--porcelain", "--ignored") == " M job.py\n"
    assert answer["verdict"] == "unknown"
    doubted = [n for n in range(len(harmless) + len(stopped)) if f"job.py:{FIRST_LINE + n}: " in reasons(answer)]
    assert doubted[-len(stopped) :] == list(range(len(harmless), len(harmless) + len(stopped))), reasons(answer)
    assert "/scratch" not in reasons(answer)


def test_the_command_as_a_pull_request_runs_it(production, tmp_path):
    """The project is on PYTHONPATH, its package has the name of one of Upriver's, and it has a listener."""
    files = job(
        """
        from model.rules import FLOOR
        print("not for the comment")
        assert "s3cret-token" not in str(os.environ)
        save(orders.where(F.col("amount") > FLOOR))
        """
    )
    files = {"jobs/job.py": files["job.py"], "src/model/__init__.py": "", "src/model/rules.py": "FLOOR = 1\n"}
    write(repository(tmp_path / "home", files), {"src/model/rules.py": "FLOOR = 20\n"})
    listener = "--conf spark.extraListeners=io.openlineage.spark.agent.OpenLineageSparkListener pyspark-shell"
    variables = {"PYTHONPATH": str(tmp_path / "home/src"), "PYSPARK_SUBMIT_ARGS": listener}
    start = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r}); import collector.cli as c; c.main()"
    before = production.get("/status")["events"]
    done = upriver(
        *("check", "--spark", "jobs/job.py --day 2026-03-01", "--base", "HEAD", "--format", "markdown"),
        *("--url", production.url, "--python", PYTHON or sys.executable),
        command=[sys.executable, "-c", start],
        env=variables | {"UPRIVER_TOKEN": "s3cret-token"},
        cwd=tmp_path / "home",
    )
    assert done.returncode == 3, done.stdout + done.stderr
    assert done.stdout.startswith("## Upriver: changes")
    assert "20" in done.stdout
    assert "not for the comment" not in done.stdout
    assert "Dry run 1 of 1 in the working tree" in done.stderr
    assert git(tmp_path / "home", "status", "--porcelain", "--ignored") == " M src/model/rules.py\n"
    assert production.get("/status")["events"] == before


def test_a_missing_java_or_pyspark_is_named(production, tmp_path):
    repository(tmp_path / "home", job("pass"))
    write(tmp_path, {"bare": f'#!/bin/sh\nexec {sys.executable} -S "$@"\n'})
    (tmp_path / "bare").chmod(0o755)
    check = ("check", "--spark", "job.py", "--base", "HEAD", "--url", production.url)
    for arguments, variables, message in (
        (("--python", tmp_path / "bare"), {}, "has no PySpark"),
        ((), {"JAVA_HOME": str(tmp_path)}, "needs Java 17 or 21"),
    ):
        done = upriver(*check, *arguments, env=variables, cwd=tmp_path / "home")
        assert (done.returncode, done.stdout) == (1, "")
        assert message in done.stderr
