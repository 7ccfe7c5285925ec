"""Who uses a column, when that ends, and what is outside production."""

import json
import os
import random

import pytest

from tests.support.projector import Projected
from tests.support.uses import Warehouse, charging

SETTING = "spark.openlineage.filter.allowedSparkNodes"


@pytest.fixture
def store(tmp_path):
    return Projected(tmp_path)


@pytest.fixture
def w():
    return Warehouse()


@pytest.fixture
def ask(store, w):
    """The readers of a column, with a question mark if possible, then the tables reached and the kinds of doubt."""

    def impact(table="d.s.a", column="v", **query):
        store.send(w.take())
        answer = store.get("/impact", namespace=w.namespace, name=table, column=column, **query)
        return [
            *(reader["name"] + "?" * reader["possible"] for reader in answer["readers"]),
            *(thing["name"] for thing in (*answer["datasets"], *answer["exposures"])),
            *sorted({f"({doubt['kind']})" for doubt in answer["doubts"]}),
        ]

    return impact


@pytest.mark.parametrize(
    ("sql", "found"),
    [
        ("SELECT id, count(*) FROM d.s.a GROUP BY 1", []),
        ('SELECT id FROM a WHERE "v" > 0', ["report"]),
        ("SELECT DISTINCT ON (id) * FROM s.a", ["report"]),
        ("SELECT id FROM a; SELECT V FROM a", ["report"]),
        ("SELECT to_json(o) FROM a o", ["report"]),
        ("SELECT y FROM a AS o (x, y)", ["report"]),
        ("SELECT id FROM a JOIN some_view USING (id)", ["report?", "(gap)"]),
        ("SELECT total FROM some_view", ["report?", "(gap)"]),
        ("CALL export('a')", ["report?", "(gap)"]),
        ("SELECT id FROM a; CALL export('a')", ["report?", "(gap)"]),
        ("SELECT id FROM a WHERE", ["report?", "(gap)"]),
        (None, ["report?", "(gap)"]),
    ],
)
def test_a_column_is_unused_only_if_the_sql_shows_it(w, ask, sql, found):
    w.run("report", 1, sql, ["d.s.a"])
    assert (ask(), ask(column=None)) == (found, ["report"])


@pytest.mark.parametrize(("queries", "found"), [(1, ["report"]), (200, ["report?", "(gap)"])])
def test_all_the_queries_that_one_run_sends_count(w, ask, queries, found):
    run = w.read("report", 2, "id", end="START")["run"]
    for at in range(queries):
        w.read("report", 1.9 - at / 1000, "v" if at == queries - 1 else f"id + {at}", end="RUNNING")
    w.read("report", 1, "id")
    for event in w.events:
        event["run"] |= run
    assert ask() == found


def test_a_reader_is_named_with_its_columns_and_its_last_run(store, w):
    w.build("build", 9, "d.s.raw", "d.s.a")
    w.read("report", 400, "id, v")
    store.send(events := w.take())
    answer = store.get("/impact", namespace=w.namespace, name="d.s.raw", column="v")
    [reader] = answer["readers"]
    assert [use["column"] for use in reader["uses"]] == ["id", "v"]
    assert (reader["lastSeen"][:19], reader["distance"]) == (events[1]["eventTime"][:19], 2)
    assert (answer["basis"]["readers"], answer["basis"]["asOf"][:19]) == ({"other": 2}, events[0]["eventTime"][:19])


def test_every_statement_of_a_job_that_writes_counts(w, ask):
    w.run("load", 1, "insert into d.s.b select id, 0 from d.s.a; select max(v) from d.s.a", ["d.s.a"], ["d.s.b"])
    w.run("narrow", 1, "insert into d.s.d select id, 0 from (select id, v from d.s.c) c", ["d.s.c"], ["d.s.d"])
    assert (ask(), ask("d.s.c")) == (["load"], ["narrow"])


@pytest.mark.parametrize(
    ("days", "before", "after", "found"),
    [
        (2, {}, {}, ["report?", "(lapsed)"]),
        (101, {}, {}, []),
        (2, {"commit": "aaaaaaa"}, {"commit": "aaaaaaa"}, ["report?", "(lapsed)"]),
        (2, {"commit": "aaaaaaa"}, {}, ["report?", "(lapsed)"]),
        (2, {"commit": "aaaaaaa"}, {"commit": "bbbbbbb"}, []),
        (2, {"commit": "aaaaaaa"}, {"commit": "bbbbbbb", "end": "FAIL"}, ["report"]),
        (2, {"commit": "aaaaaaa"}, {"commit": "bbbbbbb", "env": "dev"}, ["report"]),
        (2, {"end": "FAIL"}, {}, []),
        (2, {"engine": "TRINO"}, {"engine": "TRINO"}, ["report"]),
        (101, {"engine": "TRINO"}, {"engine": "TRINO"}, []),
    ],
)
def test_a_use_that_the_latest_run_lacks_ends_only_on_proof(w, ask, days, before, after, found):
    w.read("report", days, "v", **before)
    w.read("report", 1, "id", **after)
    assert ask() == found


def test_the_steps_of_one_parent_are_one_run(w, ask):
    parent = w.run("dag", 3)
    w.read("report", 2, "v", parent=parent)
    w.read("report", 1, "id", parent=parent)
    assert ask() == ["report"]


def test_an_append_leaves_a_doubt_on_its_old_source_and_an_overwrite_does_not(w, ask):
    for days, region in ((2, "eu"), (1, "us")):
        w.append("loader", days, f"d.s.{region}", "d.s.every")
        w.build("builder", days, f"d.s.{region}2", "d.s.latest")
    assert (ask("d.s.eu"), ask("d.s.us"), ask("d.s.eu2")) == (["loader?", "(lapsed)"], ["d.s.every"], [])


def test_uses_do_not_pile_up_for_a_job_that_writes_a_new_table_each_day(store, w, ask):
    for day in range(20):
        w.build("snapshot", 20 - day, "d.s.a", f"d.s.day{day}")
    assert len(ask()) == 20
    [[row]] = store.graph.nodes["uses"].values()
    assert [use["into"][1] for use in json.loads(row[2]["body"])] == ["d.s.day18", "d.s.day19"]


def test_a_job_whose_write_another_has_replaced_may_still_run(store, w, ask):
    w.build("old", 2, "d.s.a", "d.s.b")
    w.build("new", 1, "d.s.c", "d.s.b")
    assert ask() == ["old?", "(lapsed)"]
    edit = store.edit("retireJob", job={"namespace": "jobs", "name": "old"})
    assert ask() == []
    store.edit("undo", undoes=edit)
    assert ask() == ["old?", "(lapsed)"]


def test_a_trial_that_writes_elsewhere_proves_nothing(w, ask):
    sql = "select v from d.s.a; insert into d.s.b select id, 0 from d.s.a"
    w.run("bills", 3, sql, ["d.s.a"], ["d.s.b"], commit="aaaaaaa")
    w.append("bills", 2, "d.s.c", "d.mine.b", commit="bbbbbbb")
    assert ask() == ["bills?", "(lapsed)"]
    w.append("bills", 1, "d.s.c", "d.s.b", commit="bbbbbbb")
    assert ask() == []


def test_an_exposure_uses_the_columns_that_it_names(store, w, ask):
    exposures = [{"name": "whole"}, {"name": "ids", "columns": ["ID"]}, {"name": "rows", "columns": []}]
    w.build("build", 1, "d.s.raw", "d.s.a")
    w.events[0]["outputs"][0]["facets"]["dbt_exposures"] = {"exposures": exposures}
    assert (ask(), ask(column="id"), ask(column=None)) == (["whole"], ["ids", "whole"], ["ids", "rows", "whole"])
    for column, found in (("v", ["by hand", "whole"]), ("id", ["whole"])):
        uses = [{"namespace": w.namespace, "name": "d.s.a", "column": column}]
        store.edit("setExposure", exposure={"name": "by hand", "uses": uses})
        assert ask() == found


@pytest.mark.parametrize(("name", "is_left_out"), [("dev", True), ("CI ", True), ("prod", False), ("eu-1", False)])
def test_a_run_has_its_ancestors_environment(store, w, ask, name, is_left_out):
    w.build("build", 3, "d.s.raw", "d.s.a")
    task = w.run("task", 2, parent=w.run("dag", 2, environment=name))
    w.build("copy", 1, "d.s.a", "d.mine.a", parent=task)
    w.read("peek", 1, "v", parent=task)
    for event in w.take()[::-1]:
        store.send([event])
    assert (ask(), ask(environment="all")) == ([] if is_left_out else ["peek", "d.mine.a"], ["peek", "d.mine.a"])
    left_out = store.get("/impact", namespace=w.namespace, name="d.s.a").get("leftOut")
    assert left_out == ({"tables": 1, "jobs": 2} if is_left_out else None)


def test_what_reaches_production_from_outside_counts(w, ask):
    w.build("build", 3, "d.s.raw", "d.s.b")
    w.build("copy", 2, "d.s.a", "d.mine.a", env="dev")
    w.append("oops", 1, "d.mine.a", "d.s.b", env="dev")
    assert ask() == ["d.mine.a", "d.s.b"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 8))))
def test_order_and_batches_change_no_use(tmp_path, w, seed):
    rng = random.Random(seed)
    for days in range(16, 0, -1):
        more = {"commit": rng.choice(["", "aaaaaaa", "bbbbbbb"]), "end": rng.choice(["COMPLETE"] * 4 + ["FAIL"])}
        job, source, target = rng.choice("jk"), f"d.s.{rng.choice('ab')}", f"d.s.{rng.choice('xy')}"
        match rng.randrange(3):
            case 0:
                w.read(job, days, rng.choice(["id", "v"]), source, **more)
            case 1:
                w.append(job, days, source, target, **more)
            case _:
                w.build(job, days, source, target, **more)
    whole, piecemeal = Projected(tmp_path / "whole"), Projected(tmp_path / "piecemeal")
    whole.send(w.events)
    for event in rng.sample(w.events, len(w.events)) if seed % 2 else w.events:
        piecemeal.send([event])
    assert piecemeal.graph.nodes["uses"] == whole.graph.nodes["uses"] != {}


def with_setting_captured(events):
    nodes = (f"org.apache.spark.sql.catalyst.plans.logical.{node}" for node in ("Project", "Aggregate", "Repartition"))
    value = f"[{';'.join(nodes)}]"
    for event in events:
        if facet := event["run"]["facets"].get("spark_properties"):
            facet["properties"][SETTING] = value
    return events


def impact_in(store, table, column, **query):
    [node] = (node for node in store.graph.nodes["datasets"].values() if node["name"] == table)
    return store.get("/impact", namespace=node["namespace"], name=table, column=column, **query)


def unused(store, table):
    rows = store.get("/reports/unused-columns")["items"]
    return {row["column"]["column"]: row["certain"] for row in rows if row["column"]["name"] == table}


def test_reads_to_sparks_driver_count_and_are_doubted_until_they_show(store):
    store.send(charging("three-days"))
    answer = impact_in(store, "volt.drivers", "blocked")
    assert (answer["readers"], [SETTING in doubt["reason"] for doubt in answer["doubts"]]) == ([], [True, True])
    assert unused(store, "volt.drivers") == dict.fromkeys(["blocked", "fleet_id", "fax"], False)
    # Only the text of a view names it, and the listener sends that with a write which reads through the view.
    assert [reader["into"]["name"] for reader in impact_in(store, "volt.drivers", "birth_date")["readers"]] == [
        "/lake/export/crm"
    ]

    store.send(with_setting_captured(charging("driver-reads")))
    answer = impact_in(store, "volt.drivers", "blocked")
    assert [(reader["name"], reader["possible"]) for reader in answer["readers"]] == [("bill_sessions.project", False)]
    nearest = answer["datasets"][0]
    assert (nearest["name"], nearest["effect"], nearest["possible"]) == ("volt.billing", "influence", True)
    answer = impact_in(store, "volt.drivers", "fleet_id")
    assert ([reader["name"] for reader in answer["readers"]], answer["datasets"]) == (["publish.project"], [])
    assert unused(store, "volt.sessions") == dict.fromkeys(["plate", "firmware", "connector"], True)
    assert impact_in(store, "volt.sessions", "plate")["doubts"] == []
    assert impact_in(store, "volt.billing", "kwh")["readers"] == []


def test_edits_put_runs_outside_production(store):
    def reached(**query):
        return {table["name"] for table in impact_in(store, "volt.sessions", None, **query)["datasets"]}

    store.send(charging("three-days"))
    production = reached()
    store.send(charging("ci", "notebook", "dbt-dev"))
    everything = reached()
    store.edit("setEnvironment", environment="ci", job_namespace="ci")
    store.edit("setEnvironment", environment="dev", dataset="dwh.dbt_*")
    notebooks = store.edit("setEnvironment", environment="dev", job_namespace="default")
    assert reached() == production < everything == reached(environment="all")
    assert impact_in(store, "volt.drivers", None)["readers"] == []
    before = store.graph.whole()
    store.rebuild()
    assert store.graph.whole() == before
    store.edit("undo", undoes=notebooks)
    assert reached() - production == {"/home/analyst/scratch"}
