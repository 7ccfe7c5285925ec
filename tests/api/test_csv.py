"""Lists as CSV: every page has the same columns, whatever its rows hold."""

import csv
import io

import pytest

from collector.auth.tokens import Tokens
from tests.support.cases.story import Story

pytestmark = pytest.mark.slow

FLAGS = {"demo": True, "token": "the-first-token"}
EMAIL = {"namespace": "file", "name": "/lake/raw/customers", "column": "email"}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def pages_of(collector, path, **query):
    cursor = {}
    while True:
        reply = collector.http.get(path, params=query | cursor | {"format": "csv"}).raise_for_status()
        yield list(csv.reader(io.StringIO(reply.text)))
        if "Next-Cursor" not in reply.headers:
            return
        cursor = {"cursor": reply.headers["Next-Cursor"]}


@pytest.mark.parametrize(
    ("path", "query"),
    [
        *((path, {}) for path in ("/runs", "/events", "/jobs", "/datasets", "/edits", "/reports/coverage")),
        ("/search", {"q": "customer"}),
        (
            "/reports/causes",
            {"namespace": "postgres://crm:5432", "name": "crm.marts.best_customers", "until": "2026-12-26"},
        ),
    ],
)
def test_pages_add_up_to_the_whole_file(collector, path, query):
    story = Story()
    story.static(0, "DatasetEvent", dataset=story.ref("an event without a job"))
    story.static(0, "JobEvent", job=story.ref("a job without a run"))
    collector.send(story.events)
    [[headings, *whole]] = pages_of(collector, path, **query, limit=5000)
    pages = list(pages_of(collector, path, **query, limit=max(1, len(whole) // 8)))
    assert len(pages) > 1
    assert {tuple(page[0]) for page in pages} == {tuple(headings)}
    assert [row for page in pages for row in page[1:]] == whole


def test_an_empty_report_has_the_header_of_a_full_one(collector):
    for report in collector.get("/reports")["items"]:
        path = f"/reports/{report['name']}"
        about = (
            {"namespace": "postgres://crm:5432", "name": "crm.marts.best_customers"} if report["needsDataset"] else {}
        )
        nothing = {**EMAIL, "until": "2000-01-01"} if about else {"namespace": "nowhere"}
        [[empty]], [[full, *_]] = pages_of(collector, path, **nothing), pages_of(collector, path, **about)
        assert {heading.partition(".")[0] for heading in empty} >= set(report["fields"])
        assert set(empty) >= {heading for heading in full if not heading.startswith(("evidence.", "gaps."))}, path


def test_the_sheet_of_an_impact_holds_all_of_its_answer(collector):
    impact, rows = collector.get("/impact", **EMAIL), rows_of(collector.get("/impact", **EMAIL, format="sheet"))

    def of_kind(kind, *fields):
        return sorted(tuple(row[field] for field in fields) for row in rows if row["kind"] == kind)

    for kind, part in (("table", "datasets"), ("job", "jobs"), ("owner", "owners"), ("exposure", "exposures")):
        assert of_kind(kind, "name", "effect") == sorted((item["name"], item["effect"]) for item in impact[part])
    columns = sorted((item["name"], item["column"], item["effect"]) for item in impact["items"] if item["column"])
    assert of_kind("column", "name", "column", "effect") == columns
    assert ("shop.customer_value", "influence") in of_kind("rows", "name", "effect")
    assert len(of_kind("rows")) + len(columns) == len(impact["items"])
    assert "crm.best_customers" in dict(of_kind("owner", "name", "owns"))["team:marketing"]
    assert ("crm.best_customers", "team:marketing") in of_kind("job", "name", "owners")
    assert ("loyalty_dashboard", "https://bi.example.com/loyalty") in of_kind("exposure", "name", "note")
    assert len(of_kind("doubt")) == len(impact["doubts"])


@pytest.mark.parametrize("namespace", ["postgres://crm:5432", "file*", "nowhere"])
def test_a_limited_token_gets_each_list_as_csv(collector, namespace):
    secret = Tokens(collector.data / "tokens.json").create(f"reader{len(namespace)}", ["read"], [namespace])

    def get(path, **query):
        return collector.http.get(path, params=query, headers={"Authorization": f"Bearer {secret}"})

    table = {"namespace": "postgres://crm:5432", "name": "crm.marts.best_customers", "until": "2026-12-26"}
    reports = [
        (f"/reports/{each['name']}", table if each["needsDataset"] else {}) for each in get("/reports").json()["items"]
    ]
    for path, query in (*reports, *((path, {}) for path in ("/runs", "/events", "/jobs", "/datasets", "/edits"))):
        as_json, as_csv = get(path, **query), get(path, **query, format="csv")
        assert as_csv.status_code == as_json.status_code < 500, path
        assert as_json.is_error or len(rows_of(as_csv.text)) == len(as_json.json()["items"]), path
