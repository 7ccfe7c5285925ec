"""The check, against the recorded platform of Postgres, Spark, dbt and Airflow."""

import gzip
import json
import shlex
import shutil
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

import pytest
from typer.testing import CliRunner

from collector.cli import app
from tests.support import dbt

PLATFORM = Path(__file__).parents[1] / "data" / "platform"
DBT, SPARK = "postgres://127.0.0.1:5530", "postgres://localhost:5530"
FLAGS = {"aliases": [{"namespace": DBT, "same_as": {"namespace": SPARK}}]}
SETTING = {"dialect": "postgres", "namespace": DBT, "database": "shop"}
OPTIONS = " ".join(f"--{name} {value}" for name, value in SETTING.items())


@pytest.fixture(scope="module", autouse=True)
def platform(collector):
    recordings = (gzip.decompress(file.read_bytes()) for file in sorted((PLATFORM / "events").iterdir()))
    collector.send(json.loads(line) for recording in recordings for line in recording.splitlines())


@pytest.fixture
def terminal(collector, monkeypatch):
    monkeypatch.chdir(PLATFORM / "changes")

    def run(command, exits, **options):
        env = {"UPRIVER_URL": collector.url, "UPRIVER_TOKEN": None}
        result = CliRunner().invoke(app, shlex.split(command), env=env, catch_exceptions=False, **options)
        assert result.exit_code == exits, result.output
        return result.stdout

    return run


@pytest.fixture
def check(collector):
    return lambda sql, **more: collector.post("/check", {"sql": sql, **SETTING, **more})


def short(place):
    return ".".join(filter(None, (place["name"].rpartition(".")[2], place["column"])))


@pytest.mark.parametrize(
    ("arguments", "verdict", "exits"),
    [
        ("unchanged.sql", "safe", 0),
        ("unchanged_fct.sql", "safe", 0),
        ("unchanged.sql unchanged_fct.sql", "safe", 0),
        ("alter_drop.sql", "breaks", 3),
        ("alter_rename.sql", "breaks", 3),
        ("drop_table.sql", "breaks", 3),
        ("run_form.sql", "breaks", 3),
        ("wrapped_create.sql --fail-on breaks", "breaks", 3),
        ("drop_revenue.sql", "breaks", 3),
        ("times100.sql", "changes", 3),
        ("times100.sql --fail-on breaks", "changes", 0),
        ("stg_customers_drop_email.sql --target shop.analytics.stg_customers", "breaks", 3),
        ("stg_customers_drop_email.sql --target stg_customers", "breaks", 3),
        ("stg_customers_drop_email.sql", "unknown", 4),
        ("stg_customers_drop_email.sql --target typo", "unknown", 4),
        # The SELECT may hold a break, so that a mere change beside it does not pass.
        ("times100.sql stg_customers_drop_email.sql --fail-on breaks", "changes", 4),
    ],
)
def test_verdicts(terminal, arguments, verdict, exits):
    assert json.loads(terminal(f"check {arguments} {OPTIONS} --json", exits))["verdict"] == verdict


def test_a_change_is_followed_into_airflow_and_to_the_dashboard(terminal):
    [change] = json.loads(terminal(f"check times100.sql {OPTIONS} --json", 3))["changes"]
    assert (short(change), change["before"], change["after"]) == (
        "customer_ltv.ltv",
        "SUM(net_eur)",
        "SUM(net_eur) * 100",
    )
    assert "audience.ltv" in map(short, change["reaches"])
    for form in ("text", "markdown"):
        said = terminal(f"check times100.sql {OPTIONS} --format {form}", 3)
        assert all(text in said for text in ("SUM(net_eur) * 100", "shop.crm.audience.ltv", "cfo_dashboard"))


def test_a_change_is_followed_through_spark_into_dbt(check):
    [change] = check("ALTER TABLE raw.orders DROP COLUMN discount_cents")["changes"]
    assert change["verdict"] == "breaks"
    assert "country_revenue.revenue" in map(short, change["reaches"])


def test_an_airflow_task_is_compared_with_its_sql(check):
    sql = (
        "INSERT INTO crm.audience (ltv, email) SELECT c.ltv, c.contact_email FROM analytics.customer_ltv c WHERE ltv > "
    )
    assert check(sql + "100")["changes"] == []
    answer = check(sql + "500")
    assert [(change["kind"], change["verdict"]) for change in answer["changes"]] == [("rows", "safe")]
    assert answer["verdict"] == "safe"


def test_a_job_that_writes_a_column_by_name_uses_it(check):
    [change] = check(drop := "ALTER TABLE crm.audience DROP COLUMN ltv")["changes"]
    assert (change["verdict"], change["readers"][0]["name"]) == ("breaks", "shop_daily.export_crm")
    export = "INSERT INTO crm.audience (email) SELECT contact_email FROM analytics.customer_ltv WHERE ltv > 100"
    assert check([drop, export])["verdict"] == "safe"
    assert check("DELETE FROM crm.audience WHERE ltv = 0")["verdict"] == "safe"


def test_an_answer_says_that_a_jdbc_query_may_be_unseen(check):
    assert "JDBC" in check("ALTER TABLE raw.orders DROP status")["unseen"][0]
    assert check("ALTER TABLE crm.audience DROP ltv")["unseen"] == []


def test_a_job_that_inserts_into_a_table_needs_it(check):
    rename = "ALTER TABLE crm.audience RENAME TO people"
    for sql in ("DROP TABLE crm.audience", rename):
        [change] = check(sql)["changes"]
        assert (change["verdict"], change["readers"][0]["name"]) == ("breaks", "shop_daily.export_crm")
    export = "INSERT INTO crm.people (email, ltv) SELECT contact_email, ltv FROM analytics.customer_ltv WHERE ltv > 100"
    assert check([rename, export])["verdict"] == "safe"


def test_a_reader_that_sends_no_sql_may_use_any_column(collector, check):
    script = "CREATE TABLE shop.ops.{} AS SELECT country, ltv FROM analytics.customer_ltv"

    def run(job, parent, **datasets):
        step = "RDD_JOB" if job.endswith("parallel_collection") else "SQL_JOB"
        kind = {"jobType": {"integration": "SPARK", "jobType": step, "processingType": "BATCH"}}
        above = {"run": {"runId": str(uuid5(NAMESPACE_URL, parent))}, "job": {"namespace": "ml", "name": parent}}
        return {
            "eventType": "COMPLETE",
            "eventTime": "2026-03-01T00:00:00Z",
            "run": {"runId": str(uuid5(NAMESPACE_URL, job)), "facets": {"parent": above}},
            "job": {"namespace": "ml", "name": job, "facets": kind},
            **{side: [{"namespace": DBT, "name": f"shop.ops.{name}"}] for side, name in datasets.items()},
        }

    for table in ("features", "staged"):
        collector.post("/sql", {"sql": script.format(table), "job": table, "store": True, **SETTING})
    copy = run("copy.insert", "copy", inputs="staged", outputs="copied")
    listing = run("copy.map_partitions_parallel_collection", "copy", inputs="staged")
    collector.send([run("train.collect", "train", inputs="features"), listing, copy])

    answer = check("ALTER TABLE ops.features DROP ltv")
    assert (answer["verdict"], answer["changes"][0]["readers"][0]["name"]) == ("unknown", "train.collect")
    assert [(doubt["kind"], doubt["mayBreak"]) for doubt in answer["doubts"]] == [("gap", True)]
    assert check(script.format("features") + " WHERE ltv > 0")["verdict"] == "changes"
    assert check("ALTER TABLE ops.features ADD age int")["verdict"] == "safe"
    assert check("ALTER TABLE ops.staged DROP ltv")["changes"][0]["readers"] == []

    def doubts(table):
        answer = collector.get("/impact", namespace=DBT, name=f"shop.ops.{table}", column="ltv")
        return [doubt["reason"].partition(";")[0] for doubt in answer["doubts"] if "reads this" in doubt["reason"]]

    assert doubts("features") == ["the job train.collect reads this table, and does not say which columns"]
    assert doubts("staged") == []


def test_impact_fails_on_an_exposure_and_on_a_doubt(terminal):
    said = terminal("impact country_revenue.revenue --fail-on value", 3)
    assert ("cfo_dashboard" in said, "Nothing" in said) == (True, False)
    for arguments in ("stg_orders.net_eur --depth 0", f"--sql stg_customers_drop_email.sql {OPTIONS}"):
        said = terminal(f"impact {arguments} --fail-on any", 4)
        assert ("Doubt:" in said, "Nothing" in said) == (True, False)
        terminal(f"impact {arguments}", 0)


def test_a_member_is_printed_under_its_dotted_name(terminal):
    assert "/lake/customers.contact.phone " in terminal("impact raw.customers.phone", 0)


def test_impact_makes_the_same_comparison(terminal):
    answer = json.loads(terminal(f"impact --sql times100.sql {OPTIONS} --fail-on value --json", 3))
    assert [short(place) for place in answer["changed"]] == ["customer_ltv.ltv"]
    terminal(f"impact --sql alter_drop.sql {OPTIONS} --fail-on any", 3)
    terminal(f"impact --sql unchanged_fct.sql {OPTIONS} --fail-on any", 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(terminal, encoding):
    saved = (PLATFORM / "changes/unchanged_fct.sql").read_text().replace("\n", "\r\n").encode(encoding)
    assert "safe" in terminal(f"check - {OPTIONS}", 0, input=saved)


def test_markdown_keeps_names_as_text(collector):
    body = {"sql": 'DROP TABLE "x`\n# @everyone <b>"', **SETTING}
    reply = collector.http.post("/check", json=body, params={"format": "markdown"})
    assert reply.headers["content-type"].startswith("text/markdown")
    assert reply.text.startswith("## Upriver: unknown\n")
    assert "- `` shop.public.x` # @everyone <b> ``: " in reply.text


@pytest.mark.parametrize(
    ("body", "status"), [({}, 400), ({"sql": "SELECT 1", "dialect": "klingon"}, 400), ({"sql": " " * 1_000_001}, 413)]
)
def test_refusals(collector, body, status):
    assert collector.http.post("/check", json=body).status_code == status


def test_a_stored_script_is_compared_whole(collector, check):
    script = """
        CREATE TEMP TABLE rich AS SELECT country, ltv FROM analytics.customer_ltv WHERE ltv > 9;
        CREATE TABLE ops.rich AS SELECT country, sum(ltv) AS total FROM rich GROUP BY 1;"""
    collector.post("/sql", {"sql": script, "job": "rich", "store": True, **SETTING})
    collector.post("/sql", {"sql": "SELECT total FROM ops.rich", "job": "report", "store": True, **SETTING})
    collector.settle()
    assert check(script.lower())["verdict"] == "safe"
    [change] = check(script.replace("9", "90"))["changes"]
    assert (change["kind"], change["verdict"], change["readers"][0]["name"]) == ("rows", "changes", "report")
    assert check("ALTER TABLE ops.rich DROP country")["verdict"] == "safe"
    assert check("ALTER TABLE ops.rich DROP total")["verdict"] == "breaks"


@pytest.mark.parametrize("change", ["DELETE FROM {} WHERE stale", "UPDATE {} SET id = 0 WHERE stale"])
def test_a_job_misses_the_column_by_which_it_changes_rows(collector, check, change):
    table = f"ops.to_{change[:6].lower()}"
    for job, sql in (("make", "CREATE TABLE {} (id int, stale boolean, spare int)"), ("tidy", change)):
        collector.post("/sql", {"sql": sql.format(table), "job": f"{job} {table}", "store": True, **SETTING})
        collector.settle()
    assert check(f"ALTER TABLE {table} DROP stale")["verdict"] == "breaks"
    assert check(f"ALTER TABLE {table} DROP spare")["verdict"] == "safe"


@pytest.fixture
def check_project(terminal, tmp_path):
    """Checks the recorded manifest, after replacing text in some models. None deletes a model."""

    def run(exits, configs=(), **edits):
        manifest = json.loads(gzip.decompress((PLATFORM / "artifacts/manifest.json.gz").read_bytes()))
        for key, node in list(manifest["nodes"].items()):
            node["config"] |= dict(configs).get(node["name"], {})
            if edit := edits.get(node["name"]):
                assert edit[0] in node["compiled_code"]
                node["compiled_code"] = node["compiled_code"].replace(*edit)
            elif node["name"] in edits:
                del manifest["nodes"][key]
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        answer = json.loads(terminal(f"check --dbt {tmp_path} --json", exits))
        return answer["verdict"], [f"{short(c)} {c['kind']}" for c in answer["changes"] if c["verdict"] != "safe"]

    return run


def test_a_dbt_project(check_project):
    assert check_project(0) == ("safe", [])
    assert check_project(0, customer_ltv=("totals", "sums"), stg_orders=("*", "*, 1 AS one")) == ("safe", [])
    assert check_project(3, fct_orders=("> 0", "> 1")) == ("changes", ["fct_orders rows"])
    assert check_project(3, customer_ltv=None) == ("breaks", ["customer_ltv dropped"])


def test_the_settings_that_dbt_ol_reports_are_compared(check_project):
    assert check_project(3, {"fct_orders": {"unique_key": "customer_id"}}) == ("changes", ["fct_orders rows"])
    assert check_project(3, {"customer_ltv": {"materialized": "incremental"}}) == ("changes", ["customer_ltv rows"])
    assert check_project(0, {"customer_ltv": {"materialized": "view", "tags": ["new"]}}) == ("safe", [])


def test_a_deleted_model_is_found_without_its_sources(check):
    models = [{"table": "shop.analytics.customer_ltv", "sql": None}]
    changes = check(None, dbt={"name": "shop", "models": models})["changes"]
    assert {"stg_orders", "fct_orders"} <= set(map(short, changes))


def test_a_deleted_model_is_found_in_a_schema_of_its_own(check):
    models = [{"table": "shop.analytics.stg_customers", "sql": "select * from raw.customers"}]
    changes = check(None, dbt={"name": "shop", "models": models})["changes"]
    assert "customers_snapshot" in map(short, changes)


def test_safe_says_what_it_does_not_see_of_a_project_that_was_never_imported(check_project, terminal, tmp_path):
    check_project(0)
    assert "It does not see whether a hook" in terminal(f"check --dbt {tmp_path}", 0)


@pytest.mark.parametrize(("project", "dropped"), [("depot", ["vendor_fees"]), ("other", [])])
def test_a_package_that_goes_is_found_without_an_import(collector, project, dropped):
    namespace = f"postgres://{project}.example.com:5432"
    for package, model in ((project, f"{project}_own"), ("vendor", "vendor_fees")):
        job = {"namespace": project, "name": f"{project}.s.{package}.{model}"}
        event = {
            "eventType": "COMPLETE",
            "eventTime": "2026-01-01T00:00:00Z",
            "run": {"runId": str(uuid5(NAMESPACE_URL, str(job))), "facets": {"dbt_run": {"project_name": "depot"}}},
            "job": job | {"facets": {"jobType": {"integration": "DBT", "jobType": "MODEL"}}},
            "outputs": [{"namespace": namespace, "name": f"{project}.s.{model}"}],
        }
        collector.send([event])
    proposal = {"name": project, "models": [{"table": f"{project}.s.{project}_own", "sql": None}]}
    answer = collector.post("/check", {"dbt": proposal, "namespace": namespace})
    assert list(map(short, answer["changes"])) == dropped


def test_models_are_judged_together(check_project):
    staged = ("*", "id, full_name, email, phone AS telephone, country")
    assert check_project(3, stg_customers=staged) == ("breaks", ["stg_customers.phone renamed"])
    assert check_project(0, stg_customers=staged, customer_ltv=("c.phone", "c.telephone")) == ("safe", [])


def test_a_project_that_was_only_compiled_and_imported(terminal, tmp_path):
    project = shutil.copytree(dbt.EXAMPLE, tmp_path / "bikes", ignore=shutil.ignore_patterns("target"))
    manifest = dbt.recorded_target(project / "target", "manifest") / "manifest.json"
    terminal(f"dbt import {manifest} --namespace {dbt.NAMESPACE}", 0)
    terminal(f"check --dbt {manifest}", 0)
    seed = project / "seeds/stations.csv"
    seed.write_text(seed.read_text().replace("district", "quarter"))
    assert "stations.district is dropped: breaks" in terminal(f"check --dbt {manifest}", 3)
    seed.unlink()
    manifest.write_text(manifest.read_text().replace("fare_cents / 100.0", "fare_cents / 10.0"))
    assert "board_report" in terminal(f"check --dbt {manifest} --fail-on breaks", 0)


def test_an_import_records_seeds_and_hooks(terminal, tmp_path):
    project = shutil.copytree(dbt.EXAMPLE, tmp_path / "bikes", ignore=shutil.ignore_patterns("target"))
    file = dbt.recorded_target(project / "target", "manifest") / "manifest.json"
    terminal(f"dbt import {file} --namespace {dbt.NAMESPACE}", 0)
    recorded = file.read_text()

    def check(node, part, change, exits, flags=""):
        manifest = json.loads(recorded)
        manifest["nodes"][node][part] |= change
        file.write_text(json.dumps(manifest))
        return terminal(f"check --dbt {file} {flags}", exits)

    seed = ("seed.bikes.stations", "checksum", {"checksum": "0f" * 32})
    assert "stations gets other rows: changes" in check(*seed, 3)
    check(*seed, 0, "--fail-on breaks")
    (project / "seeds/stations.csv").unlink()
    assert "columns are not compared" in check(*seed, 4, "--fail-on breaks")
    assert "`post-hook`" in check("model.bikes.fct_rides", "config", {"post-hook": [{"sql": "delete from x"}]}, 4)
    check("model.bikes.fct_rides", "config", {"post-hook": [{"sql": "grant select on {{ this }} to bi"}]}, 0)


@pytest.mark.parametrize("select", ["a FROM x UNION ALL SELECT * FROM {}", "x.a, y.* FROM x, {} y"])
def test_a_stored_script_keeps_its_gaps(collector, select):
    table = f"wide_{len(select)}"
    script = f"INSERT INTO o_{table} (b) SELECT q FROM {table}; CREATE TABLE t_{table} AS SELECT {select.format(table)}"
    collector.post("/sql", {"sql": script, "job": table, "store": True, "namespace": "gaps"})
    collector.settle()
    answer = collector.get("/impact", namespace="gaps", name=table, column="q")
    assert [(doubt["kind"], doubt["at"]["name"]) for doubt in answer["doubts"]] == [("gap", f"t_{table}")]
