"""Writes the events of `upriver serve --demo`: real Spark recordings, those of chain.py and bad_day.py, two tags,
and what a scan and an import from Superset would find at the end of the chain.
"""

import gzip
import json
from pathlib import Path

import msgspec
from openlineage.client.serde import Serde

from collector.demo import EVENTS
from examples import bad_day, chain
from model.datasets.names import Name
from model.events.edits import Edit, Place, as_event
from model.readers import findings
from model.readers.boards import Boards
from model.readers.connections import Address, Connection
from model.readers.superset.answers import Superset
from model.readers.superset.readers import Readers
from model.times import instant

DATA = Path(__file__).parent.parent / "tests/data"
CUSTOMERS = ("file", "/lake/raw/customers")
VIEW = Name(chain.MODEL[0], "crm.marts.big_spenders")
VIEW_SQL = "select customer_id, lifetime_value from crm.marts.best_customers where lifetime_value > 100"
OWNED = {"id": 1, "owners": [{"email": "finance@example.com"}]}
TOTAL = {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "lifetime_value"}}
DATASET = {
    "table_name": "big_spenders",
    "database": {"id": 1, "database_name": "CRM", "backend": "postgresql"},
    "columns": [{"column_name": "customer_id"}, {"column_name": "lifetime_value"}],
    "metrics": [],
}
CHART = {
    "slice_name": "Big spenders' value",
    "viz_type": "big_number_total",
    "datasource_id": 1,
    "datasource_type": "table",
    "dashboards": [{"id": 1}],
    "params": json.dumps({"metric": TOTAL}),
}


def view_and_chart():
    yield findings.view(VIEW, "SCAN", VIEW_SQL, "postgres", {Name(*chain.MODEL): None})
    parts = {"datasets": DATASET, "charts": CHART, "dashboards": {"dashboard_title": "Finance"}}
    answers = {kind: [OWNED | one] for kind, one in parts.items()} | {"login": {}, "rules": []}
    connections = {1: Connection("postgresql", Address(VIEW.namespace, "crm", "marts"), ())}
    home, namespace = "https://superset.example.com", "superset://superset.example.com"
    contents = Readers(msgspec.convert(answers, Superset), connections, home, namespace).contents()
    yield from Boards(namespace, contents).found(()).values()


def recorded(name):
    return gzip.decompress((DATA / f"{name}.jsonl.gz").read_bytes()).decode().splitlines()


def demo_lines():
    # The `shop` recording, whose ids the manual cites, with the plans of a second recording for its formulas.
    yield from recorded("demo/shop")
    yield from (*recorded("recordings/events/shop-scores"), *recorded("recordings/events/shop-chores"))
    yield from map(Serde.to_json, (*chain.events(), *bad_day.events()))
    yield from (json.dumps(findings.as_event(each, instant("2026-12-22T15:00:00Z"))) for each in view_and_chart())
    for column in ("email", "name"):
        edit = Edit("setTag", "demo", "personal data", target=Place(*CUSTOMERS, column), key="pii", value=column)
        yield json.dumps(as_event(edit, Place(*CUSTOMERS), instant("2026-12-25T12:00:00Z")), sort_keys=True)


if __name__ == "__main__":
    EVENTS.write_bytes(gzip.compress("".join(f"{line}\n" for line in demo_lines()).encode(), mtime=0))
