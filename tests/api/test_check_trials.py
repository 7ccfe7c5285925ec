"""The check of two trial runs, on what Spark's listener, dbt-ol and Airflow really sent."""

import gzip
import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from collector.cli import app
from tests.support.recordings import events_of

pytestmark = pytest.mark.slow

DATA = Path(__file__).parents[1] / "data"
TO_PRODUCTION = {"/lake/ci": "/lake"}


def lines_of(file):
    return [json.loads(line) for line in gzip.decompress((DATA / file).read_bytes()).splitlines()]


def trial_of(event):
    return next(tag["value"] for tag in event["run"]["facets"]["tags"]["tags"] if tag["key"] == "trial")


TRIALS = {}
for each in events_of("trials"):
    TRIALS.setdefault(trial_of(each), []).append(each)
CHARGING = lines_of("charging/three-days.jsonl.gz")
DBT = [event for event in CHARGING if "dbt" in event["producer"]]
LINK = {"identifiers": [{"namespace": "hive://metastore", "name": "daily"}]}
DEV, TO_ANALYTICS = lines_of("charging/dbt-dev.jsonl.gz"), {"dbt_analyst": "analytics"}


@pytest.fixture(scope="module", autouse=True)
def production(collector):
    """With a report that reads what the job writes last."""
    report = {
        "eventType": "COMPLETE",
        "eventTime": TRIALS["production"][-1]["eventTime"],
        "run": {"runId": "report"},
        "job": {"namespace": "shop", "name": "report", "facets": {"sql": {"query": "SELECT day, revenue FROM daily"}}},
        "inputs": [{"namespace": "file", "name": "/lake/daily", "facets": {"symlinks": LINK}}],
    }
    collector.send([*TRIALS["production"], report, *CHARGING])


def edited(events, changes):
    text = json.dumps(events)
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return json.loads(text)


@pytest.fixture
def check(collector):
    def run(head, base=TRIALS["base"], rename=TO_PRODUCTION):
        return collector.post("/check", {"events": head, "baseEvents": base, "rename": rename})

    return run


def told(answer):
    return [
        (".".join(filter(None, (each["name"].rpartition("/")[2], each["column"]))), each["kind"], each["verdict"])
        for each in answer["changes"]
    ]


@pytest.mark.parametrize(
    ("trial", "verdict", "changes"),
    [
        ("production", "safe", []),
        ("sql", "safe", []),
        ("tuned", "safe", []),
        ("added", "safe", []),
        ("dropped_unused", "safe", [("sales.shipping", "dropped", "safe")]),
        ("renamed", "safe", [("sales.gross", "renamed", "safe")]),
        ("renamed_alone", "breaks", [("sales.gross", "renamed", "breaks"), ("daily", "rows", "changes")]),
        ("dropped", "changes", [("daily", "rows", "changes"), ("sales.place", "dropped", "safe")]),
        ("constant", "changes", [("sales.gross", "expression", "changes")]),
        ("filter", "changes", [("sales", "rows", "changes")]),
        ("join", "changes", [("sales", "rows", "changes")]),
        ("window", "changes", [("sales.place", "expression", "changes")]),
        ("udf", "unknown", [("sales.country", "expression", "safe")]),
        ("driver", "unknown", []),
        ("static", "changes", [("daily", "rows", "changes")]),
        ("append", "changes", [("sales", "rows", "changes")]),
    ],
)
def test_verdict(check, trial, verdict, changes):
    answer = check(TRIALS[trial])
    assert (answer["verdict"], told(answer)) == (verdict, changes), (answer["changes"], answer["doubts"])
    assert all(change["before"] != change["after"] for change in answer["changes"])


def reasons(answer):
    return " ".join(doubt["reason"] for doubt in answer["doubts"])


@pytest.mark.parametrize(
    ("trial", "before", "after"),
    [
        ("constant", "amount * 1.2", "amount * 12.0"),
        ("filter", "amount > 5.0", "amount > 50.0"),
        ("append", "mode overwrite", "mode append"),
        ("window", "ORDER BY amount", "ORDER BY amount DESC"),
        ("join", "", "LEFT OUTER JOIN"),
    ],
)
def test_a_change_shows_what_differs(check, trial, before, after):
    (change,) = check(TRIALS[trial])["changes"]
    assert before in (change["before"] or "")
    assert after in change["after"]


def test_a_read_to_the_driver_counts_though_its_value_was_the_same(check):
    assert "after: discount > 1.0" in reasons(check(TRIALS["driver"]))


def step(name, nth=0):
    """One statement of `options.py`, as if it had written /lake/out. A `saveAsTable` has two runs."""
    events = events_of("options-plan")
    chosen = [event for event in events if re.search(rf"(lake|warehouse|default)_{name}$", event["job"]["name"])]
    runs = list(dict.fromkeys(event["run"]["runId"] for event in chosen))[2 * nth : 2 * nth + 2]
    own = [event for event in events if event["job"]["name"] == "options" or event["run"]["runId"] in runs]
    return json.loads(re.sub(rf'(/lake/|/warehouse/|default\.|"table": "){name}"', r'\1out"', json.dumps(own)))


@pytest.fixture(scope="module")
def options(collector):
    """Production has the tables, appends to `default.out`, and reads what is written."""
    tables = [event for event in events_of("options-plan") if event["job"]["name"].endswith(("_T", "_U", "_src"))]
    reader = {"eventTime": tables[-1]["eventTime"], "job": {"namespace": "shop", "name": "reader of out"}}
    inputs = [{"namespace": "file", "name": name} for name in ("/lake/out", "/lake/warehouse/out")]
    copy = reader | {"inputs": inputs, "outputs": [{"namespace": "file", "name": "/lake/copy"}]}
    collector.send([*tables, *step("a", 1), *step("csv"), copy])


@pytest.mark.parametrize(
    ("base", "head", "sign"),
    [
        ("plain", "plain", None),
        ("csv", "csv", None),
        ("plain", "star", "4 rows before"),
        ("plain", "semi", "query whose text"),
        ("part", "part", "query whose text"),
        ("named", "named", "query whose text"),
        ("csv", "csvh", "32 bytes before"),
        ("csv", "json", "32 bytes before"),
        ("b", "c", "format orc"),
        ("a", "b", "shows no save mode"),
    ],
)
def test_what_the_events_show_of_options_counts_and_safe_names_the_rest(options, check, base, head, sign):
    answer = check(step(head), base=step(base), rename={})
    assert (answer["verdict"] == "safe") == (not sign), answer["doubts"]
    assert (sign or "the options of Spark's") in json.dumps(answer)


def test_a_function_whose_code_is_not_in_the_events_is_a_doubt(check):
    answer = check(TRIALS["udf"], base=TRIALS["udf"])
    assert (answer["verdict"], answer["changes"]) == ("unknown", [])
    assert "PythonUDF.func" in reasons(answer)


def test_a_change_to_a_table_that_production_lacks_is_never_safe(check):
    answer = check(TRIALS["dropped_unused"], rename={})
    assert (answer["verdict"], "--rename" in reasons(answer)) == ("unknown", True)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({'"spark.logicalPlan"': '"other"'}, "no SQL or plan to compare"),
        ({'"spark.openlineage.filter.allowedSparkNodes"': '"other"'}, "may read to Spark's driver unseen"),
        ({'"spark.sql.sources.partitionOverwriteMode"': '"spark.ui.other"'}, "do not show spark.sql.sources.partition"),
        ({'"COMPLETE"': '"RUNNING"'}, "stop before it has ended"),
    ],
)
def test_what_the_events_do_not_show_is_a_doubt(check, changes, reason):
    events = edited(TRIALS["base"], changes)
    answer = check(events, base=events)
    assert (answer["verdict"], reason in reasons(answer)) == ("unknown", True)


def test_other_rows_from_the_same_plan_and_data_are_a_doubt(check):
    answer = check(edited(TRIALS["base"], {'"rowCount": 3': '"rowCount": 2'}))
    assert (answer["verdict"], "3 rows before the change and 2 after" in reasons(answer)) == ("unknown", True)


@pytest.mark.parametrize(
    ("changes", "verdict", "found"),
    [
        ({" * 100": ""}, "safe", []),
        ({}, "changes", [("dwh.analytics.network_revenue.revenue", "expression", "changes")]),
        (
            {" * 100": "", "idle_cost as cost": "idle_cost as total", "b.cost": "b.total"},
            "safe",
            [("dwh.analytics.stg_billing.cost", "renamed", "safe")],
        ),
        (
            {" * 100": "", "idle_cost as cost": "idle_cost as total"},
            "breaks",
            [("dwh.analytics.stg_billing.cost", "renamed", "breaks")],
        ),
    ],
)
def test_a_developers_dbt_build_against_productions(check, changes, verdict, found):
    answer = check(edited(DEV, changes), base=DBT, rename=TO_ANALYTICS)
    assert (answer["verdict"], told(answer)) == (verdict, found), answer["doubts"]


def script(sql, schema):
    """As Airflow reports an operator's SQL."""
    tables = [
        {"namespace": DEV[-2]["inputs"][0]["namespace"], "name": name}
        for name in ("dwh.staging.fees", f"dwh.{schema}.billing")
    ]
    job = {"namespace": "airflow", "name": "load.fees", "facets": {"sql": {"query": sql.format(schema)}}}
    event = {"eventType": "COMPLETE", "eventTime": "2026-12-31T00:00:00Z", "run": {"runId": schema}, "job": job}
    return [event | {"inputs": tables[:1], "outputs": tables[1:]}]


@pytest.mark.parametrize(("amount", "verdict"), [("(f.amount)", "safe"), ("amount * 2", "changes")])
def test_the_sql_of_any_producer_is_compared(check, amount, verdict):
    load = "INSERT INTO {}.billing (idle_cost) SELECT AMOUNT FROM staging.fees f"
    head, base = script(load.replace("AMOUNT", amount), "pr7"), script(load, "main")
    assert check(head, base, {"pr7": "landing", "main": "landing"})["verdict"] == verdict


def test_the_command_follows_a_change_from_spark_into_a_dashboard_and_stores_nothing(collector, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["check", *map(str, arguments)], env={"UPRIVER_URL": collector.url})

    stored = collector.get("/status")["events"]
    base = tmp_path / "base.jsonl"
    base.write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines_of("charging/repair.jsonl.gz"))), newline="")
    trials = ("--events", DATA / "charging/ci.jsonl.gz", "--base-events", base)

    result = run(*trials, "--rename", "volt_ci2=volt", "--format", "markdown")
    assert result.exit_code == 3
    assert all(part in result.stdout for part in ("`kwh * price * 12.0`", "driver_spend.spend", "cfo_dashboard"))
    assert collector.get("/status")["events"] == stored

    base.write_text(base.read_text()[:-20])
    for arguments, message in (
        (trials, "base.jsonl"),
        (trials[:2], "go together"),
        ((*trials[:3], trials[1], "--rename", "volt"), "OLD=NEW"),
    ):
        assert message in str(run(*arguments).exception)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"events": DEV}, "`events` needs `baseEvents`"),
        ({"events": [{"run": {}}], "baseEvents": []}, "event 1 of `events`: eventTime"),
        ({"events": DEV, "baseEvents": DEV, "sql": "SELECT 1"}, "give one of"),
    ],
)
def test_bad_trials_are_refused(collector, body, message):
    reply = collector.http.post("/check", json=body)
    assert (reply.status_code, message in reply.text) == (400, True)
