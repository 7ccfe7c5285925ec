"""A project in the style of published packages, and with each way in which dbt wraps a SELECT."""

import json
import random

import pytest
import yaml

from tests.support.dbt import HELPDESK, direct_edges, edges_in, imported, recorded, recorded_target
from tests.support.projector import Projected

NAMESPACE, RECORDED = "duckdb://helpdesk.duckdb", HELPDESK / "recorded"
TRUE = edges_in(yaml.safe_load((HELPDESK / "truth.yaml").read_text()), "helpdesk.")
TABLES = {name for source, _, target, _ in TRUE for name in (source, target)}

# The columns whose edges are not found.
NOT_IN_EVENTS = {"users_history": {"dbt_scd_id"}}
UNALIASED = {"unnest(string_split(tags, ','))", "upper(subject)"}
WITHOUT_CATALOG = {
    "ticket_tags": UNALIASED,
    "both_sides": UNALIASED,
    "user_changes": {"dbt_is_deleted"},
    "by_status": {"open", "closed"},
}
MICROBATCH = {"batched": {"ticket_id", "opened_at", "status"}}


def datasets(store):
    return [{"namespace": NAMESPACE, "name": node["name"]} for node in store.graph.nodes["datasets"].values()]


def folded(edges):
    return {tuple(map(str.lower, edge)) for edge in edges}


@pytest.mark.parametrize(
    ("recording", "limits"),
    [
        ("default-first", [NOT_IN_EVENTS, WITHOUT_CATALOG, MICROBATCH]),
        ("default-catalog", [NOT_IN_EVENTS, MICROBATCH]),
        ("structured-first", [NOT_IN_EVENTS, WITHOUT_CATALOG]),
        ("structured-catalog", [NOT_IN_EVENTS]),
        ("artifacts", []),
    ],
)
def test_it_has_the_real_tables_and_all_edges_but_the_known_ones(tmp_path, recording, limits):
    store = Projected(tmp_path / "data")
    if recording == "artifacts":
        store.send(imported(recorded_target(tmp_path, source=RECORDED), NAMESPACE))
    else:
        store.send(recorded(recording, RECORDED))
    lost = {(f".{table}", column) for limit in limits for table in limit for column in limit[table]}
    expected = {edge for edge in TRUE if not any(edge[2].endswith(table) and edge[3] == c for table, c in lost)}
    assert {dataset["name"] for dataset in datasets(store)} == TABLES
    assert folded(direct_edges(store, datasets(store))) == folded(expected)


def test_a_column_of_unknown_name_leaves_a_gap(tmp_path):
    store = Projected(tmp_path)
    store.send(recorded("default-first", RECORDED))
    impact = store.get("/impact", namespace=NAMESPACE, name="helpdesk.main_staging.stg_ticket", column="subject")
    assert {"helpdesk.main.ticket_tags", "helpdesk.main.widest"} <= {table["name"] for table in impact["datasets"]}


@pytest.mark.parametrize(
    ("hook", "read"),
    [
        ("insert into main.audit select 'ticket_facts'", []),
        ("insert into main.audit select days_open from main.ticket_facts", ["ticket_facts"]),
        ("delete from main.audit where name in (select max(subject) from main.merged)", ["merged"]),
        ("update main.ticket_facts set days_open = 0 where days_open < 0", []),
    ],
)
def test_structured_logs_show_what_a_hook_reads(tmp_path, hook, read):
    store, events = Projected(tmp_path), json.dumps(recorded("structured-catalog", RECORDED))
    store.send(json.loads(events.replace("insert into main.audit select 'ticket_facts'", hook)))

    def readers(table, column):
        impact = store.get("/impact", namespace=NAMESPACE, name=f"helpdesk.main.{table}", column=column, depth=1)
        return [(reader["name"], reader["possible"]) for reader in impact["readers"]]

    found = {table: readers(table, column) for table, column in (("ticket_facts", "days_open"), ("merged", "subject"))}
    assert found == {table: [("model.helpdesk.ticket_facts", False)] * (table in read) for table in found}


@pytest.mark.parametrize("mode", ["default", "structured"])
def test_no_order_of_arrival_changes_the_graph(tmp_path, mode):
    store, events = Projected(tmp_path), recorded(f"{mode}-first", RECORDED) + recorded(f"{mode}-catalog", RECORDED)
    random.Random(mode).shuffle(events)
    for start in range(0, len(events), step := len(events) // 20):
        store.send(events[start : start + step])
    shuffled = store.graph.whole()
    store.rebuild()
    assert shuffled == store.graph.whole()
