"""The questions that people bring, asked of the demo over REST and in the terminal."""

import csv
import io
import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from collector.cli import app
from model.errors import UpriverError
from tests.support.cases.story import Story, clock

FLAGS = {"demo": True}
ROOT = Path(__file__).parents[2]
VALUE = {"namespace": "file", "name": "/lake/warehouse/shop.db/customer_value"}
RAW_ORDERS = {"namespace": "file", "name": "/lake/raw/orders"}
MODEL = {"namespace": "postgresql://CRM", "name": "crm.marts.best_customers"}


@pytest.fixture
def terminal(collector, monkeypatch):
    """Runs a command in this process, which saves a second each."""
    monkeypatch.chdir(ROOT)

    def run(command, exits=0):
        result = CliRunner().invoke(
            app, shlex.split(command), env={"UPRIVER_URL": collector.url, "UPRIVER_TOKEN": None}, catch_exceptions=False
        )
        assert result.exit_code == exits, result.output
        return result.stdout

    return run


def short(place):
    return place["name"].rpartition("/")[2] + (f".{place['column']}" if place.get("column") else "")


def latest(collector, job):
    return collector.get("/runs", job=job)["items"][0]["runId"]


def test_a_column_is_traced_from_dbt_through_kafka_and_spark(collector):
    [trail] = collector.get("/trace", **MODEL, column="contact")["items"]
    assert [(short(step["source"]), step["origin"], step["masked"]) for step in trail["steps"]] == [
        ("crm.raw.spend.email_hash", "sql", False),
        ("spend.email_hash", "sql", False),
        ("shop.customer_value.email_hash", "reported", False),
        ("shop.customers.email_hash", "reported", False),
        ("customers.email", "reported", True),
    ]
    assert trail["ending"] == "source"
    assert len(collector.get(f"/runs/{latest(collector, 'crm_sync')}/lineage")["columnEdges"]) == 3


def test_a_trail_says_where_it_ends(collector):
    def endings(name, **query):
        items = collector.get("/trace", namespace="file", name=name, **query)["items"]
        return sorted((short(trail["end"]), trail["ending"], trail["reason"]) for trail in items)

    assert ("churn.risk", "gap", "opaque function") in endings("/lake/scores/campaign", column="revenue_at_risk")
    assert endings("/lake/ops/disputes") == [("disputes", "cycle", None), ("old_orders", "source", None)]
    assert endings("/lake/report/country_revenue", depth=1) == [("shop.customer_value", "depth", None)]


def test_impact_tells_values_from_masked_values_influence_and_gaps(collector):
    def effects(place, column):
        answer = collector.get("/impact", **place, column=column)
        return {short(i): (i["effect"], i["possible"], i["distance"]) for i in answer["items"]}, answer

    email, answer = effects(RAW_ORDERS | {"name": "/lake/raw/customers"}, "email")
    assert email["contacts.email_domain"] == ("value", False, 1)
    assert email["shop.customers.email_hash"] == ("masked", False, 1)
    assert email["crm.marts.best_customers.contact"] == ("masked", False, 5)
    assert email["shop.customer_value.country"] == ("influence", False, 2)
    assert [owner["name"] for owner in answer["owners"]] == ["team:data", "team:marketing", "finance@example.com"]
    # The opaque function is given `amount`, and not `discount`.
    clean = RAW_ORDERS | {"name": "/lake/clean/orders"}
    assert effects(clean, "amount")[0]["churn.risk"] == ("value", True, 1)
    assert "churn.risk" not in effects(clean, "discount")[0]


def test_impact_as_a_check(terminal, tmp_path):
    assert "team:marketing" in terminal("impact clean/orders.discount --fail-on value", exits=3)
    assert "Nothing downstream" in terminal("impact ops/status --fail-on any")
    query = (ROOT / "examples/sql/customers.sql").read_text()
    (file := tmp_path / "query.sql").write_text(query.replace("sha2(name", "sha2(email"))
    # The job sent no SQL, so the same edges may hide another formula.
    assert "Changed: nothing" in terminal(f"impact --sql {file} --dialect spark --fail-on any", exits=4)
    file.write_text(query)
    answer = json.loads(terminal(f"impact --sql {file} --dialect spark --fail-on value --json", exits=3))
    assert [short(place) for place in answer["changed"]] == ["shop.customers.email_hash"]
    assert "crm.marts.best_customers.contact" in map(short, answer["items"])


def test_diff_finds_the_changed_definition_of_revenue(collector):
    diff = collector.get(f"/runs/{latest(collector, 'shop_value')}/diff")
    changed = {
        verb: [e["source"]["column"] for e in edges if e["target"]["column"] == "revenue"]
        for verb, edges in diff["columnEdges"].items()
    }
    assert changed == {"added": ["discount"], "removed": ["shipping"]}
    assert (diff["inputs"], diff["schema"], diff["engine"]) == ({"added": [], "removed": []}, [], None)
    assert [short(read["dataset"]) for read in diff["versionsRead"]] == ["orders", "shop.customers"]
    assert collector.get(f"/runs/{latest(collector, 'shop_chores')}/diff")["against"] is None


def test_diff_and_versions_show_schemas_sql_engines_and_rows(collector):
    s = Story()
    for run, minute, columns, rows in (("r1", 0, ["id", "old"], 5), ("r2", 10, ["id", "new"], 7)):
        table = s.data("t", "OVERWRITE", schema=columns) | {"outputFacets": {"outputStatistics": {"rowCount": rows}}}
        table["facets"]["schema"]["fields"][0]["type"] = run
        s.run(run, "load", minute, [f"from_{run}"], [table], processing_engine={"name": "spark", "version": run})
        s.events[-1]["job"]["facets"]["sql"] = {"query": f"select {columns[1]}"}
    collector.send(s.events)
    diff = collector.get(f"/runs/{s.id('r2')}/diff")
    change = {"added": ["new"], "removed": ["old"], "retyped": [{"column": "id", "before": "r1", "after": "r2"}]}
    assert diff["schema"] == [{"dataset": s.ref("t"), **change}]
    assert diff["inputs"] == {"added": [s.ref("from_r2")], "removed": [s.ref("from_r1")]}
    assert (diff["sql"]["after"], diff["engine"]["before"]) == (["select new"], "spark r1")
    assert diff["rows"] == [{"dataset": s.ref("t"), "before": 5, "after": 7}]
    first = collector.get("/dataset/versions", **s.ref("t"), limit=1)
    second = collector.get("/dataset/versions", **s.ref("t"), limit=1, cursor=first["next"])
    assert [(v["schemaChange"], v["mappingChanged"]) for v in first["items"] + second["items"]] == [
        (change, True),
        (None, False),
    ]
    assert second["next"] is None


def test_causes_come_nearest_first(collector):
    def causes(**query):
        items = collector.get("/reports/causes", **MODEL, until="2026-12-25T15:00:00Z", **query)["items"]
        return [(item["distance"], item["kind"]) for item in items]

    assert causes() == [(0, "failed assertion"), (0, "row count jump"), (3, "changed mapping"), (4, "failed write")]
    assert causes(column="contact") == [(0, "row count jump"), (4, "failed write")]


def test_causes_include_late_inputs_unconfirmed_writes_and_schemas(collector):
    s = Story()
    for day in range(4):
        s.run(
            f"feed{day}",
            "feed",
            day * 1440,
            ["vendor"],
            [s.data("feed", "OVERWRITE", schema=["a", "b"][: 2 - day // 3])],
        )
    s.run("report", "report", 6 * 1440, ["feed"], ["report"], engine="DBT")
    collector.send(s.events)
    items = collector.get("/reports/causes", **s.ref("report"), until=clock(6 * 1440 + 5))["items"]
    assert sorted(item["kind"] for item in items) == ["changed schema", "late input", "unconfirmed write"]


def test_taint_of_one_column_spares_what_does_not_use_it(collector):
    run = latest(collector, "shop_clean")
    whole, discount = (collector.get(f"/runs/{run}/taint", **query) for query in ({}, {"column": "discount"}))
    spared = set(map(short, whole["datasets"])) - set(map(short, discount["datasets"]))
    assert spared == {"shop.customers", "churn", "daily_takings", "status"}
    order = [job["name"].partition(".")[0] for job in discount["rerunAsSpoiled"]]
    assert (order[0], order[-3:]) == ("shop_clean", ["shop_publish", "copy_to_postgres", "crm"])
    assert collector.http.get(f"/runs/{run}/taint", params={"column": "nosuch"}).status_code == 404


def test_tags_follow_values_and_stop_at_masking(collector):
    rows = collector.get("/reports/tags", tag="pii=email")["items"]
    assert [short(row) for row in rows] == ["customers.email", "contacts.email_domain", "campaign.email_domain"]
    assert [short(step) for step in rows[-1]["path"]] == [short(row) for row in rows]
    columns = collector.get("/dataset", namespace="file:/lake/warehouse", name="shop.customers")["columns"]
    assert {c["name"]: [(t["value"], t["inherited"]) for t in c["tags"]] for c in columns if c["tags"]} == {
        "full_name": [("name", True)]
    }


def test_one_producers_tags_do_not_replace_anothers(collector):
    s = Story()
    for minute, producer, key in ((0, "scanner/1.0", "old"), (1, "catalog", "owner"), (2, "scanner/1.1", "pii")):
        tags = {"_producer": producer, "tags": [{"key": key, "value": "true", "field": "EMAIL"}]}
        s.static(minute, "DatasetEvent", dataset=s.data("t", schema=["email"], tags=tags))
    collector.send(s.events)
    assert [tag["key"] for tag in collector.get("/dataset", **s.ref("t"))["columns"][0]["tags"]] == ["owner", "pii"]


@pytest.mark.parametrize(
    ("report", "field", "expected"),
    [
        ("cycles", "datasets", [["disputes", "ledger"]]),
        (
            "implied",
            "path",
            [["customers", "shop.customers", "shop.customer_value", "contacts"], ["orders", "orders", "status"]],
        ),
        ("duplicates", "datasets", [["daily_takings"] * 2]),
        ("writers", "dataset", ["ledger"]),
        ("unused-tables", "dataset", ["daily_takings", "status", "country_revenue", "daily_takings", "campaign"]),
    ],
)
def test_what_can_be_cleaned_up(collector, report, field, expected):
    rows = [row[field] for row in collector.get(f"/reports/{report}", namespace="file")["items"]]
    assert [[*map(short, row)] if isinstance(row, list) else short(row) for row in rows] == expected


def test_unused_columns_stale_tables_heat_and_coverage(collector):
    def rows(report, **query):
        return collector.get(f"/reports/{report}", **query)["items"]

    unused = {short(row["column"]): row["certain"] for row in rows("unused-columns")}
    # The demo's Spark applications ran without the setting that shows reads to the driver.
    assert (unused["customers.address"], "customers.email" in unused) == (False, False)
    assert [short(row["dataset"]) for row in rows("stale", namespace="postgres://crm:5432", since="2026-12-01")] == [
        "crm.marts.favourites_2025"
    ]
    hottest = rows("heat", since="2026-12-25", until="2026-12-26")[0]
    assert (hottest["dataset"], hottest["reach"], hottest["readers"], hottest["reads"]) == (RAW_ORDERS, 14, 2, 7)
    s = Story()
    s.run("r", "no_plan", 0, ["a"], [s.data("b", schema=[*"vwxyz"], columns={c: [f"a.{c}"] for c in "vwxy"})])
    collector.send(s.events)
    [report] = [row for row in rows("coverage") if row["job"] == s.ref("no_plan")]
    s.events = []
    s.static(0, "DatasetEvent", dataset=s.data("a", schema=[*"vwxyq"]))
    collector.send(s.events)
    assert [(short(row["column"]), row["certain"]) for row in rows("unused-columns", namespace=s.ns)] == [
        ("a.q", False)
    ]
    assert (report["share"], "logicalPlan.disabled=false" in report["advice"]) == (0.8, True)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("CUSTOMER_VALUE", ("dataset", "shop.customer_value")),
        ("shop.db/customer_v", ("dataset", "shop.customer_value")),
        ("lifetime", ("column", "crm.marts.big_spenders.lifetime_value")),
        ("clean/orders.order_date", ("column", "orders.order_date")),
        ("copy_*_postgres", ("job", "copy_to_postgres")),
    ],
)
def test_search(collector, text, first):
    found = collector.get("/search", q=text)["items"][0]
    assert (found["kind"], short(found)) == first


@pytest.mark.parametrize("path", ["/runs", "/events", "/datasets", "/jobs", "/search?q=o"])
def test_pages_add_up_to_the_whole_list(collector, path):
    path, _, text = path.partition("?q=")
    query = {"q": text} if text else {}
    whole, paged, cursor = collector.get(path, **query, limit=5000)["items"], [], {}
    while True:
        page = collector.get(path, **query, **cursor, limit=13)
        paged += page["items"]
        if not page["next"]:
            break
        cursor = {"cursor": page["next"]}
    assert paged == whole
    assert len(whole) > 13


def test_runs_and_events_are_filtered(collector):
    def count(path, **query):
        return len(collector.get(path, **query)["items"])

    [failed] = collector.get("/runs", state="FAILED", user="etl", dataset="/lake/clean/orders")["items"]
    assert "above the limit" in failed["error"]
    assert count("/runs", job="crm.best_customers", minRows=1000) == 3
    assert count("/runs", job="crm_sync", since="2026-12-23T14:10:00Z", until="2026-12-24T14:10:00Z") == 2
    assert count("/runs", jobNamespace="airflow", topLevel=True) == 4
    [event] = collector.get("/events", type="FAIL", jobNamespace="shop")["items"]
    assert event["runId"] == failed["runId"]
    assert count("/events", run=failed["runId"], minBytes=event["bytes"]) == 1
    assert len(collector.get("/export", dataset="spend", type="COMPLETE").splitlines()) == 4


def test_a_dataset_is_named_by_any_unique_part(terminal):
    assert (
        terminal("upstream country_rev revenue --depth 1").splitlines()[1].startswith("└── shop.customer_value.revenue")
    )
    with pytest.raises(UpriverError, match=r"(?s)several.*/lake/raw/orders.*/lake/clean/orders"):
        terminal("upstream orders")
    with pytest.raises(UpriverError, match=r"did you mean:\s+shop.customer_value"):
        terminal("upstream custmer_value")


def test_a_description_is_searched_but_names_no_dataset(collector, terminal):
    assert [short(item) for item in collector.get("/search", q="loyalty programme")["items"]] == [MODEL["name"]]
    with pytest.raises(UpriverError, match="no dataset has"):
        terminal("upstream 'loyalty programme'")


def test_names_stay_text_in_csv_diagrams_and_the_terminal(collector, terminal):
    s, name = Story(), '=cmd|"x"]\x1b[2J [red]\n-->odd'
    s.run("r", "007", 0, ["innocent_source"], [name])
    collector.send(s.events)
    [row] = csv.DictReader(io.StringIO(collector.get("/impact", **s.ref("innocent_source"), format="csv")))
    assert (row["name"], row["job.name"], row["distance"]) == (f"'{name}", "'007", "1")
    mermaid, dot = (terminal(f"downstream innocent_source --format {form}") for form in ("mermaid", "dot"))
    assert '  d1["=cmd#124;#34;x#34;#93;#27;#91;2J #91;red#93;#10;--#62;odd"]' in mermaid.splitlines()
    assert '  d1 [label="=cmd|\\"x\\"] [2J [red] -->odd"];' in dot.splitlines()
    assert "\\x1b[2J [red]" in terminal("downstream innocent_source")


def shown_in(page):
    """Each command of a page's console blocks, with the lines shown under it."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return [part.splitlines() for block in blocks for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]


@pytest.mark.parametrize(
    "example",
    [e for page in ("docs/guides/questions.md", "docs/reference/partitions.md", "README.md") for e in shown_in(page)],
    ids=lambda lines: lines[0],
)
def test_the_manual_shows_real_output(terminal, example):
    command, *shown = example
    printed = " ".join(terminal(command.removeprefix("uv run ").removeprefix("upriver ")).split())
    assert shown
    for part in (part for line in shown for part in line.split("…")):
        assert " ".join(part.split()) in printed


# The cookbook of docs/reference/graph.md


def recipes():
    """Each query of the manual by the line before it."""
    text = "".join((ROOT / page).read_text() for page in ("README.md", "docs/reference/graph.md"))
    return dict(re.findall(r"([^\n]+)\n\n```cypher\n(.*?)```", text, re.DOTALL))


def recipe(words):
    [query] = [query for lead, query in recipes().items() if words in lead]
    return query


def drawn(rows):
    """The column edges of paths that run through transforms."""
    nodes = [path.nodes if path.relationships[0].type == "INPUT_TO" else path.nodes[::-1] for (path,) in rows]
    ends = ((path[at], path[at + 2]) for path in nodes for at in range(0, len(path) - 2, 2))
    return {tuple(".".join(filter(None, (n.get("dataset"), n["name"]))) for n in pair) for pair in ends}


def over_rest(edges):
    return {
        tuple(".".join(filter(None, (e[end]["name"], e[end]["column"]))) for end in ("source", "target")) for e in edges
    }


@pytest.fixture(scope="module")
def money_is_tagged(collector):
    place = {**RAW_ORDERS, "column": "amount"}
    edit = collector.post("/edits", {"action": "setTag", "target": place, "key": "money", "reason": "cookbook"})
    yield
    collector.post("/edits", {"action": "undo", "undoes": edit["id"], "reason": "cookbook"})


@pytest.mark.usefixtures("money_is_tagged")
@pytest.mark.parametrize("query", recipes().values(), ids=list(recipes()))
def test_every_query_of_the_cookbook_finds_something(cypher, query):
    assert cypher(query)


def test_a_runs_column_lineage_in_cypher_is_the_one_over_rest(collector, cypher):
    [run] = re.findall(r"id: '(.*?)'", recipe("Draw one run"))
    edges = collector.get(f"/runs/{run}/lineage")["columnEdges"]
    assert drawn(cypher(recipe("Draw one run"))) == over_rest(edges)
    assert sorted(cypher(recipe("`*` is the whole"))) == sorted(
        (f"{e['source']['name']}.{e['source']['column']}", e["target"]["name"], e["target"]["column"] or "*", e["type"])
        for e in edges
    )


def test_the_runs_that_moved_a_column_are_those_whose_lineage_has_it(collector, cypher):
    runs = collector.get("/runs", dataset="shop.customer_value")["items"]
    moved = ("/lake/clean/orders.shipping", "shop.customer_value.revenue")
    having = {
        run["runId"]
        for run in runs
        if moved in over_rest(collector.get(f"/runs/{run['runId']}/lineage")["columnEdges"])
    }
    assert {row[0] for row in cypher(recipe("ever moved"))} == having != set()


def test_what_differs_between_two_runs_is_their_diff(collector, cypher):
    before, after = re.findall(r"'([0-9a-f-]{36})'", recipe("differs between"))
    diff = collector.get(f"/runs/{after}/diff", against=before)
    found = cypher(recipe("differs between"))
    old, new = ({(source, target) for source, target, _, runs in found if runs == [run]} for run in (before, after))
    assert old - new == over_rest(diff["columnEdges"]["removed"]) != set()
    assert new - old == over_rest(diff["columnEdges"]["added"]) != set()
    assert old & new == over_rest([pair["after"] for pair in diff["rewritten"]]) != set()


def test_a_columns_lineage_as_of_a_time_is_the_one_over_rest(collector, cypher):
    [time] = re.findall(r"datetime\('(.*?)'\)", recipe("as of a time"))
    then = collector.get("/graph", **VALUE, column="revenue", direction="upstream", at=time)["columnEdges"]
    now = collector.get("/graph", **VALUE, column="revenue", direction="upstream")["columnEdges"]
    assert drawn(cypher(recipe("as of a time"))) == over_rest(then) != over_rest(now)


@pytest.mark.usefixtures("money_is_tagged")
def test_tagged_data_at_an_exposure_is_what_the_report_shows(collector, cypher):
    expected = {
        (row["key"], row["name"], row["column"], use["exposure"]["name"])
        for table in (MODEL, MODEL | {"name": "crm.marts.big_spenders"})
        for row in collector.get("/reports/tags", **table)["items"]
        for use in collector.get("/dataset/uses", **table, column=row["column"])["items"]
        if use["exposure"]
    }
    assert set(cypher(recipe("reaches an exposure"))) == expected != set()


def test_whom_to_tell_are_the_owners_of_the_impact(collector, cypher):
    owners = collector.get("/impact", namespace="file", name="/lake/clean/orders")["owners"]
    expected = {owner["name"]: {*owner["exposures"], *(thing["name"] for thing in owner["owns"])} for owner in owners}
    assert {name: set(things) for name, things in cypher(recipe("Whom to tell"))} == expected != {}


def test_every_public_node_has_a_caption_and_a_style(collector, cypher):
    address, from_browser = f"{collector.url}/browser.grass", {"Origin": "http://127.0.0.1:7474"}
    assert collector.http.options(address, headers=from_browser).headers["Access-Control-Allow-Headers"] == "*"
    style = collector.http.get(address, headers=from_browser).text
    for label in set(re.findall(r"\(:(\w+)", (ROOT / "docs/reference/graph.md").read_text())):
        assert cypher(f"MATCH (n:{label}) WHERE n.name IS NULL RETURN n") == []
        assert f"node.{label} " in style
    assert 'caption: "{name} {of}"' in style
    captions = {of for (of,) in cypher("MATCH (c:Column {name: 'customer_id'}) RETURN c.of")}
    assert {"raw/orders", "clean/orders", "shop.customers", "raw.spend", "spend"} <= captions
