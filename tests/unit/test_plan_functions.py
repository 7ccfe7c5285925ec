"""Plans with what their application's other runs add: `upriver_spark`'s functions, and the tables of subqueries."""

import json
import random

import pytest

from tests.support.projector import Projected
from tests.support.recordings import events_of

RECORDINGS = ["whole-row", "whole-row-spark35"]
GROSS, LABEL = "orders.amount orders.shipping", "customers.country customers.name"
# What flows into each column of each output of examples/spark/whole_row/pipeline.py.
PIPELINE = {
    "around": {"name": "customers.name", "rounded": GROSS},
    "twice": {"score": "orders.amount", "other": "customers.name"},
    "namesakes": {"score": "orders.amount", "other": "orders.discount"},
    "self_joined": {"score": GROSS},
    "chained": {"score": GROSS},
    "by_expression": {"group": "orders.status", "spent": "orders.amount"},
    "declared": {"id": "orders.id", "score": "orders.discount"},
    "rdds": {"id": "orders.id", "change": f"old_orders.discount {GROSS}"},
    "driver_false": {"id": "customers.id", "label": LABEL, "loud": LABEL},
    "constants": {},
}


def is_helpers(event):
    return "upriver_function" in event["run"].get("facets", {})


def store_of(folder, *batches):
    store = Projected(folder)
    for batch in batches:
        store.send(batch)
    return store


def into(store, path, **query):
    return store.get(
        "/graph", namespace="file", name=f"/lake/{path}", direction="upstream", depth=1, columns=True, **query
    )


def value_edges_into(store, path):
    return [edge for edge in into(store, path)["columnEdges"] if edge["type"] != "INDIRECT"]


def dotted(place):
    return ".".join(filter(None, (place["column"], place.get("member"))))


def values_into(store, path):
    found = {}
    for edge in value_edges_into(store, path):
        source = f"{edge['source']['name'].rpartition('/')[2]}.{dotted(edge['source'])}"
        found.setdefault(dotted(edge["target"]), set()).add(source)
    return {column: " ".join(sorted(sources)) for column, sources in found.items()}


def gaps_of(store, path):
    gaps = into(store, path)["gaps"]
    return {gap["column"]: (gap["reason"], sorted(each["column"] for each in gap["inputs"])) for gap in gaps}


@pytest.fixture(scope="module", params=RECORDINGS)
def pipeline(request, tmp_path_factory):
    return store_of(tmp_path_factory.mktemp("store"), events_of(request.param))


@pytest.mark.parametrize("output", PIPELINE)
def test_lineage_runs_through_functions_and_the_operators_around_them(pipeline, output):
    assert values_into(pipeline, f"out/{output}") == PIPELINE[output]
    assert gaps_of(pipeline, f"out/{output}") == ({"rate": ("literal", [])} if output == "constants" else {})


def test_edges_say_who_vouches_for_them(pipeline):
    edges = [edge for name in ("declared", "around") for edge in value_edges_into(pipeline, f"out/{name}")]

    assert {edge["target"]["column"]: (edge["origin"], edge["function"]) for edge in edges} == {
        "id": ("code", "declared"),
        "score": ("declared", "declared"),
        "name": ("reported", None),
        "rounded": ("code", "score"),
    }


@pytest.mark.parametrize(
    ("output", "column", "inputs"),
    [
        ("unread", "score", ["discount", "id", "shipping"]),
        ("chosen_by_unread", "id", ["id", "shipping"]),
        ("rdd_mixed", "score", []),
        ("rdd_twice", "top", []),
        # With Arrow, the optimiser works out what follows a small frame, and leaves no trace of how.
        ("driver_true", "loud", ["country", "id", "name"]),
    ],
)
def test_what_is_not_established_stays_a_gap(pipeline, output, column, inputs):
    assert gaps_of(pipeline, f"out/{output}")[column] == ("opaque function", inputs)


@pytest.mark.parametrize("recording", RECORDINGS)
def test_the_helper_sends_neither_code_nor_constants(recording):
    sent = json.dumps([event for event in events_of(recording) if is_helpers(event)])

    assert '"score"' in sent
    assert [text for text in ("31337", "hunter2", "pdf", "Ann Lee") if text in sent] == []


def test_the_order_of_arrival_changes_nothing(tmp_path):
    events = events_of("whole-row")
    ours, listeners = [e for e in events if is_helpers(e)], [e for e in events if not is_helpers(e)]
    random.Random(0).shuffle(ours)

    store = store_of(tmp_path, listeners)
    assert gaps_of(store, "out/around") == {"rounded": ("opaque function", ["amount", "id", "shipping"])}
    for event in ours:
        store.send([event])

    assert {output: values_into(store, f"out/{output}") for output in PIPELINE} == PIPELINE


@pytest.mark.parametrize("damage", [{"ids": []}, {"outputs": 3}, {"rows": [{"how": "SOMEHOW"}]}])
def test_a_damaged_facet_leaves_the_gap_and_a_warning(tmp_path, damage):
    events = events_of("whole-row")
    for event in filter(is_helpers, events):
        event["run"]["facets"]["upriver_function"] |= damage

    store = store_of(tmp_path, events)

    assert gaps_of(store, "out/around")["rounded"][0] == "opaque function"
    (warning,) = store.get(f"/runs/{next(filter(is_helpers, events))['run']['runId']}")["warnings"]
    assert warning.startswith("facet upriver_function was ignored: ")


def test_scalar_subqueries_name_a_table_that_no_input_does(tmp_path):
    store = store_of(tmp_path, events_of("subqueries-plan")[::-1])

    for path, table in ("out/of_views", "orders"), ("out/of_tables", "old_orders"), ("warehouse/kept", "old_orders"):
        expected = {"early": f"{table}.amount {table}.discount", "late": f"{table}.amount {table}.shipping"}
        assert (values_into(store, path), gaps_of(store, path)) == (expected, {})


def test_structs_are_traced_member_by_member(tmp_path):
    store = store_of(tmp_path, events_of("reads-plan"))

    assert values_into(store, "clean/people") == {
        "id": "customers.id",
        "address.city": "customers.address.city",
        "address.zip": "customers.address.zip",
        "contact.email": "customers.email",
        "contact.place.country": "customers.country",
        "contact.place.town": "customers.address.city",
    }
    assert values_into(store, "out/zips") == {"zip": "people.address.zip"}
    assert values_into(store, "out/edited") == {
        "address.city": "people.address.city",
        "address.zip": "people.contact.email",
    }
