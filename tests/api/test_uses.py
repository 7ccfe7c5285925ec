"""Uses and environments through the collector, its commands and Neo4j."""

import shlex

import pytest
from typer.testing import CliRunner

from collector.cli import app
from tests.support.uses import Warehouse, charging

pytestmark = pytest.mark.slow


@pytest.fixture
def w():
    return Warehouse()


@pytest.fixture
def check(collector, w):
    def ask(sql):
        if events := w.take():
            collector.send(events)
        return collector.post("/check", {"sql": sql, "dialect": "postgres", "namespace": w.namespace})

    return ask


@pytest.fixture
def terminal(collector):
    def run(command, exits=0, **options):
        env = {"UPRIVER_URL": collector.url, "UPRIVER_TOKEN": None, "COLUMNS": "200"}
        result = CliRunner().invoke(app, shlex.split(command), env=env, catch_exceptions=False, **options)
        assert result.exit_code == exits, result.output
        return result.output

    return run


def test_cypher_the_check_and_the_terminal_name_the_same_reader(cypher, terminal, check, w):
    w.build("build", 3, "d.s.raw", "d.s.a")
    w.read("weekly", 2, "v")
    day = w.events[-1]["eventTime"][:10]
    [change] = check("alter table d.s.a drop column v")["changes"]
    assert [(reader["name"], reader["lastSeen"][:10]) for reader in change["readers"]] == [("weekly", day)]
    rows = cypher(
        f"""MATCH (j)-[u:USES]->(c:Column {{name: 'v', namespace: '{w.namespace}'}})
            RETURN c.dataset, j.name, u.origin, u.rounded OR toString(date(u.lastSeen)) = '{day}'"""
    )
    assert sorted(rows) == [("d.s.a", "weekly", "sql", True), ("d.s.raw", "build", "reported", True)]
    said = terminal(f"impact d.s.a.v --namespace {w.namespace} --fail-on value", 3)
    assert said.split("weekly")[1].split() == ["value", "d.s.a.v", day]
    said = terminal(f"check - --namespace {w.namespace}", input="alter table d.s.a drop column id")
    assert "This rests on the readers known for these tables (other 1), as of " in said


def test_an_exposure_is_declared_with_its_columns(cypher, terminal, check, w):
    w.build("build", 3, "d.s.raw", "d.s.a")
    assert check("alter table d.s.a drop column v")["verdict"] == "safe"
    options = f"--namespace {w.namespace} --type dashboard --url https://bi.example.com/1 --owner team:bi"
    edit = terminal(f"edit exposure board --uses d.s.a.v d.s.raw.v {options}").strip()
    answer = check("alter table d.s.a drop column v")
    assert (answer["verdict"], answer["owners"][0]["name"]) == ("breaks", "team:bi")
    assert check("alter table d.s.a drop column id")["verdict"] == "safe"
    used = "MATCH (x:Exposure {name: 'board'})-[:USES]->(c:Column) RETURN x.url, count(c)"
    assert cypher(used) == [("https://bi.example.com/1", 2)]
    terminal(f"edit undo {edit}")
    assert (check("alter table d.s.a drop column v")["verdict"], cypher(used)) == ("safe", [])


@pytest.mark.parametrize(
    "edit",
    [
        {"action": "setExposure"},
        {"action": "setExposure", "exposure": {"name": "x", "uses": []}},
        {"action": "setExposure", "exposure": {"name": "x", "url": "javascript:1", "uses": [{"namespace": "n"}]}},
        {"action": "setEnvironment", "environment": "dev"},
        {"action": "setEnvironment", "user": "me"},
    ],
)
def test_an_incomplete_edit_is_refused(collector, edit):
    assert collector.http.post("/edits", json=edit | {"reason": "test"}).status_code == 400


def test_a_run_dated_ahead_is_a_doubt_on_what_it_replaces(check, w):
    w.build("build", 0, "d.s.a", "d.s.f")
    w.build("build", -400, "d.s.old", "d.s.f")
    w.read("report", 0, "v", "d.s.b", commit="aaaaaaa")
    w.read("report", -400, "id", "d.s.b", commit="bbbbbbb")
    for table in "ab":
        answer = check(f"alter table d.s.{table} drop column v")
        assert (answer["verdict"], [doubt["kind"] for doubt in answer["doubts"]]) == ("unknown", ["clock"])


def test_a_read_to_the_driver_possibly_steers_the_writes_after_it(collector, w):
    step = {"engine": "SPARK", "parent": w.run("app", 5, engine="SPARK")}
    w.build("app.insert", 4, "d.s.raw", "d.s.before", **step)
    w.read("app.project", 3, "v", **step)
    w.build("app.insert", 2, "d.s.raw", "d.s.between", **step)
    w.read("app.project", 1, "v", **step)
    collector.send(w.take())
    answer = collector.get("/impact", namespace=w.namespace, name="d.s.a", column="v")
    assert [(table["name"], table["possible"]) for table in answer["datasets"]] == [("d.s.between", True)]


def test_an_acknowledged_event_counts_at_once(collector, check, w):
    w.build("build", 3, "d.s.raw", "d.s.a")
    collector.send(w.take())
    rows = ",".join(f"({n}, {n}.5)" for n in range(3000))
    w.run("load", 0, f"insert into d.s.out values {rows}", [], ["d.s.out"])
    w.read("report", 0, "v")
    for event in w.take():
        collector.post("/lineage", event)
    assert check("alter table d.s.a drop column v")["verdict"] in ("breaks", "unknown")


def test_pruning_ends_no_use_and_no_failed_test(collector, check, w):
    w.build("build", 1, "d.s.raw", "d.s.a")
    for days, columns in ((47, "v"), (46, "v"), (45, "id")):
        w.read("quarterly", days, columns)
    failed = {"assertions": [{"assertion": "not_null", "column": "v", "success": False}]}
    w.run("tests", 45, reads=[w.table("d.s.a", dataQualityAssertions=failed)], engine="DBT")

    def answers():
        verdicts = [check(f"alter table d.s.a drop column {column}")["verdict"] for column in ("id", "v")]
        return verdicts, len(collector.get("/dataset", namespace=w.namespace, name="d.s.a")["testFailures"])

    assert answers() == (["breaks", "unknown"], 1)
    assert collector.post("/admin/prune", {}, before="30d")["runs"] == 1
    assert answers() == (["breaks", "unknown"], 1)


def test_a_developers_copies_are_no_baseline(collector, terminal):
    collector.send(charging("three-days", "laptop", "ci", "dbt-local", "repair"))
    project = {"name": "volt", "models": [{"table": "dwh.analytics.stg_drivers", "sql": "select 1 as driver_id"}]}
    answer = collector.post("/check", {"dbt": project, "dialect": "postgres"})
    assert {change["namespace"] for change in answer["changes"]} == {"postgres://127.0.0.1:5133"}

    runs = collector.get("/runs", jobNamespace="prod", job="bill_sessions")["items"]
    [laptop] = (run["runId"] for run in runs if run["runId"] in {e["run"]["runId"] for e in charging("laptop")})
    later = [run["runId"] for run in runs][: [run["runId"] for run in runs].index(laptop)]
    assert collector.get(f"/runs/{later[-1]}/diff")["against"] == laptop
    terminal("edit environment dev --dataset 'volt_*'")
    assert collector.get(f"/runs/{later[-1]}/diff")["against"] == runs[len(later) + 1]["runId"]
    assert "against" in terminal("diff bill_sessions --namespace prod")
    assert "Left out as outside production: 2 tables" in terminal("impact volt.sessions")
    assert "Left out" not in terminal("impact volt.sessions --environment all")
    terminal("edit retire bill_sessions --namespace ci --reason merged")
