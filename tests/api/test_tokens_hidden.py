"""Every way of asking, by a token from which a whole team is hidden. All of that team's words contain `vault`."""

import pytest

from collector.auth.tokens import Tokens
from tests.support.cases.story import Story, clock, facets
from tests.support.collector import upriver

pytestmark = pytest.mark.slow

FLAGS = {"token": "the-first-token"}
OURS, THEIRS = "postgres://localhost:5432", "postgres://vault:5432"
ORDERS, CLEAN, REPORT = ((OURS, f"shop.public.{table}") for table in ("orders", "clean", "report"))
PAY, PAYROLL = (THEIRS, "vault.public.vault_pay"), (THEIRS, "vault_payroll")
# Under another host name, and so a lookalike of CLEAN.
TWIN = ("postgres://127.0.0.1:5432", CLEAN[1])


def board(name):
    exposure = {"unique_id": f"exposure.{name}", "name": name, "type": "dashboard", "url": f"https://bi.example/{name}"}
    return {"exposures": [exposure | {"owner": {"name": f"{name} owner"}}]}


@pytest.fixture(scope="module")
def story(collector):
    """orders > clean > their table > report. Only they use `clean.total`, and only their twin of it leads to `copy`."""
    s = Story()
    orders = s.data(ORDERS, schema=["id", "net", "gross"])
    for run, minute, amount in (("clean 1", 0, "net"), ("clean 2", 10, "gross")):
        columns = {"id": [(ORDERS, "id")], "total": [(ORDERS, amount)]}
        clean = s.data(CLEAN, "OVERWRITE", schema=columns, columns=columns, alias=(THEIRS, "/vault_files"))
        s.run(run, (OURS, "clean"), minute, [orders], [clean])
        s.events[-1]["job"]["facets"]["sql"] = {"query": f"SELECT id, {amount} AS total FROM {ORDERS[1]}"}

    described = {
        "dbt_exposures": board("vault_board"),
        "ownership": {"owners": [{"name": "vault_team"}]},
        "documentation": {"description": "what the vault pays"},
        "tags": {"tags": [{"key": "vault_tag", "value": "true"}, {"key": "vault_pii", "field": "vault_sum"}]},
        "dataQualityMetrics": {"rowCount": 1, "columnMetrics": {"vault_sum": {"nullCount": 0}}},
    }
    columns = {"vault_sum": [(CLEAN, "total")], "vault_to.vault_id": [(CLEAN, "id")]}
    pay = s.data(PAY, "OVERWRITE", columns=columns, **described)
    struct = {"name": "vault_to", "type": "struct<vault_id:int>", "fields": [{"name": "vault_id"}]}
    pay["facets"] |= facets({"schema": {"fields": [{"name": "vault_sum"}, {"name": "vault_gap"}, struct]}})
    ids = {"spark_applicationDetails": {"applicationId": "app-1", "uiWebUrl": "https://vault.example/ui"}}
    s.run("pay", PAYROLL, 20, [CLEAN], [pay], parent=("nightly", (OURS, "nightly")), **ids)
    s.run("nightly", (OURS, "nightly"), 19, end="FAIL", took=9, errorMessage={"message": "vault_pay is locked"}, **ids)
    failed = {"assertions": [{"assertion": "vault_test", "success": False, "column": "vault_sum"}]}
    s.run(
        "test", (OURS, "test"), 22, [s.data(PAY, dataQualityAssertions=failed)], parent=("nightly", (OURS, "nightly"))
    )
    s.run(
        "broken",
        PAYROLL,
        23,
        [CLEAN],
        [PAY],
        end="FAIL",
        parent=("nightly", (OURS, "nightly")),
        errorMessage={"message": "vault"},
    )
    audit = {"assertions": [{"assertion": "vault_rule", "success": False, "column": "total"}]}
    s.run("audit", PAYROLL, 23, [s.data(CLEAN, dataQualityAssertions=audit)], parent=("nightly", (OURS, "nightly")))
    s.run("twin", PAYROLL, 24, [s.data(TWIN, schema=["id", "total"])], [(THEIRS, "vault_copy")])

    for run, minute, source in (("report 1", 5, (ORDERS, "net")), ("report 2", 30, (PAY, "vault_sum"))):
        report = s.data(REPORT, "OVERWRITE", schema=["sum"], columns={"sum": [source]}, dbt_exposures=board("sales"))
        s.run(run, (OURS, "report"), minute, [source[0]], [report])
        s.events[-1]["job"]["facets"]["sql"] = {"query": f"SELECT {source[1]} AS sum FROM {source[0][1]}"}
    collector.send(s.events)
    return s


@pytest.fixture(scope="module")
def token(collector):
    return Tokens(collector.data / "tokens.json").create("limited", ["read"], [OURS])


@pytest.fixture(scope="module")
def ask(collector, story, token):
    def ask(path, body=None, **query):
        headers = {"Authorization": f"Bearer {token}"}
        reply = collector.http.request("POST" if body else "GET", path, params=query, json=body, headers=headers)
        assert reply.status_code == 200, (path, query, reply.text)
        return reply

    return ask


def questions(story, reports):
    for table in map(story.ref, (ORDERS, CLEAN, REPORT)):
        yield from (
            (path, table) for path in ("/dataset", "/dataset/versions", "/dataset/uses", "/impact", "/graph/timeline")
        )
        yield from (("/trace", table | {"direction": direction}) for direction in ("upstream", "downstream"))
        yield from (
            ("/graph", table | {"columns": True, "tests": True} | when)
            for when in ({}, {"at": clock(25)}, {"depth": 1})
        )
        yield "/graph/diff", table | {"from": clock(7), "columns": True}
        yield "/dataset", table | {"at": clock(25)}
        yield "/impact", table | {"depth": 1}
        yield "/impact", table | {"format": "sheet"}
        yield "/reports/causes", table
    for column in ("id", "total"):
        yield from ((path, story.ref(CLEAN) | {"column": column}) for path in ("/graph", "/impact", "/reports/causes"))
    for run in ("clean 2", "nightly", "test", "report 2"):
        yield from ((f"/runs/{story.id(run)}{part}", {}) for part in ("", "/lineage", "/sources", "/taint", "/diff"))
    yield from ((f"/reports/{report['name']}", {}) for report in reports if not report["needsDataset"])
    yield from (("/job", story.ref((OURS, job))) for job in ("nightly", "test", "report"))
    yield from (("/search", {"q": text}) for text in ("*", "vau", "pays", "app-1", story.id("pay")))
    yield from ((path, {}) for path in ("/datasets", "/jobs", "/runs", "/events", "/export", "/status"))
    yield from (("/runs", {key: text}) for key, text in (("externalId", "app-1"), ("datasetContains", "public")))


def test_no_answer_has_a_hidden_word(ask, story, collector):
    assert "vault_board" in str(collector.get("/impact", **story.ref(ORDERS)))
    asked = questions(story, ask("/reports").json()["items"])
    answers = [(path, query, ask(path, **query).text) for path, query in asked]
    for table, sql in ((CLEAN, "SELECT 1 AS id"), (REPORT, "SELECT 1 AS sum"), (ORDERS, f"DROP TABLE {ORDERS[1]}")):
        proposal = {"sql": sql, "target": table[1], "namespace": OURS}
        answers += [("/check", proposal, ask("/check", proposal, format=form).text) for form in ("json", "markdown")]
    assert [answer for answer in answers if "vault" in answer[2] or "127.0.0.1" in answer[2]] == []


def test_a_filter_does_not_confirm_a_hidden_name(ask):
    for path in ("/runs", "/events"):
        assert ask(path, datasetContains="vault").json()["items"] == []
        assert ask(path, jobContains="vault").json()["items"] == []
    assert ask("/search", q="vault").json()["items"] == []


def test_a_hidden_dependent_is_no_all_clear(ask, story, collector, token):
    impact = ask("/impact", **story.ref(CLEAN), column="total", depth=1).json()
    assert impact["concealed"]
    assert {item["hidden"] for item in impact["datasets"] if item["distance"] == 1} == {True}
    exposures = ask("/impact", **story.ref(CLEAN)).json()["exposures"]
    assert sorted(exposure["name"][:6] for exposure in exposures) == ["hidden", "sales"]

    dropped = {"sql": f"SELECT id FROM {ORDERS[1]}", "target": CLEAN[1], "namespace": OURS}
    assert ask("/check", dropped).json()["verdict"] == "breaks"
    assert ask("/check", {"sql": f"DROP TABLE {PAY[1]}", "namespace": THEIRS}).json()["verdict"] == "unknown"
    assert ask(f"/runs/{story.id('clean 2')}/taint").json()["rerun"][1]["hidden"]
    gate = upriver("impact", "public.clean.total", "--fail-on", "value", "--url", collector.url, "--token", token)
    assert (gate.returncode, "hidden" in gate.stderr) == (3, True), gate.stderr
