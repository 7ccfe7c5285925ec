"""Neo4j's plans for the statements that must cost the same however long the history is."""

import re

import pytest

from graph.read import catalog, history, runs, views
from graph.write.statements import STATEMENTS

pytestmark = pytest.mark.slow

READS = {
    **{name: getattr(views, name) for name in ("_CURRENT", "_AT", "_LATEST_WRITE", "_BETWEEN", "_OF_RUN")},
    **{name: getattr(history, name) for name in ("_WRITES_SINCE", "_LATEST_WRITES", "_READERS_SINCE", "_WRITES_OF")},
    **{name: getattr(runs, name) for name in ("_DETAIL", "_FAILED_BELOW", "_BY_EXTERNAL_ID")},
    **{name: getattr(catalog, name) for name in ("_FIND", "_SCHEMAS_AT")},
    **{name: getattr(history, name) for name in ("_VIEWS_AMONG", "_VIEWS_OVER")},
    "_BY_COMMIT": runs._BY_COMMIT,
}
# Tags, owners and exposures do not grow with history.
WRITES = {name: statement for name, statement in STATEMENTS.items() if name != "unused annotations"}
PAGES = {
    **{name: getattr(runs, name) for name in ("_BY_TIME", "_INCOMPLETE", "_BY_JOB", "_LATEST")},
    **{name: getattr(catalog, name) for name in ("_DATASETS", "_JOBS")},
    "_LATEST_WRITE": views._LATEST_WRITE,
    "_LATEST_WRITES": history._LATEST_WRITES,
}


@pytest.fixture(scope="module")
def operators(collector, cypher):
    """The collector is there for the indexes that it makes."""

    def of(statement):
        found = [cypher.plan(statement)]
        for operator in found:
            found += operator.get("children", ())
        return {operator["operatorType"].partition("@")[0] for operator in found}

    return of


@pytest.mark.parametrize("statement", (READS | WRITES).values(), ids=list(READS | WRITES))
def test_nothing_is_scanned(operators, statement):
    assert [name for name in operators(statement) if "Scan" in name] == []


@pytest.mark.parametrize("statement", PAGES.values(), ids=list(PAGES))
def test_a_page_is_read_in_an_indexs_order(operators, statement):
    merges_pages = {"Top"} if statement is runs._BY_JOB else set()
    assert {name for name in operators(statement) if re.search("Sort|Top|Scan", name)} == {"PartialTop", *merges_pages}


@pytest.mark.parametrize("direction", ["upstream", "downstream"])
def test_a_walk_visits_each_node_once(operators, direction):
    for statement, kind in ((views._AROUND_DATASET, "FEEDS"), (views._AROUND_COLUMN, "FLOWS_TO")):
        assert "VarLengthExpand(Pruning,BFS,All)" in operators(
            statement % views._hops(kind, direction, 20) + views._AND_RETIRED
        )


@pytest.mark.parametrize("statement", WRITES.values(), ids=list(WRITES))
def test_a_write_leaves_the_planner_no_choice_of_how_to_find_a_node(statement):
    """With a few dozen runs and stale statistics it chooses a scan, and a write keeps its first plan."""
    assert len(re.findall(r"MATCH [^{\n]*\{(?:key|id):", statement)) == statement.count("USING INDEX SEEK")
