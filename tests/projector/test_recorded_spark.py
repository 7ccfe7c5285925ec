"""What real Spark sent for row changes, subqueries, globs, date folders, structs and `foreachBatch`."""

import pytest

from tests.support.projector import Projected
from tests.support.recordings import events_of


@pytest.fixture(scope="module", params=["with plans", "without plans, in reverse"])
def projected(request, tmp_path_factory):
    events = events_of("row-changes-plan") + events_of("reads-plan")
    if request.param != "with plans":
        events.reverse()
        for event in events:
            event["run"]["facets"].pop("spark.logicalPlan", None)
    projected = Projected(tmp_path_factory.mktemp("spark"))
    for start in range(0, len(events), 25):
        projected.send(events[start : start + 25])
    return projected


def sources(projected, namespace, name):
    graph = projected.get("/graph", namespace=namespace, name=name, direction="upstream", depth=1)
    return sorted({edge["source"]["name"] for edge in graph["edges"]})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("glob_files", ["/lake/clean/orders"]),
        ("glob_days", ["/lake/daily"]),
        ("one_day", ["/lake/daily"]),
        ("one_date", ["/lake/dated"]),
        ("one_hour", ["/lake/hourly"]),
        ("subquery", ["PUBLIC.SALES"]),
        ("subquery_join", ["PUBLIC.PEOPLE", "PUBLIC.SALES"]),
        ("foreach_batch", ["/lake/clean/orders"]),
    ],
)
def test_a_read_is_of_the_dataset_that_was_written(projected, name, expected):
    assert sources(projected, "file", f"/lake/out/{name}") == expected


@pytest.mark.parametrize("table", [("file", "/lake/delta/sales"), ("file:/lake/iceberg", "shop.sales")])
def test_merge_update_and_delete_keep_the_load(projected, table):
    assert sources(projected, *table) == sorted(["/lake/raw/old_orders", "/lake/raw/orders", table[1]])
