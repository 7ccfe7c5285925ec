"""Random histories: however they arrive the graph is the same, and its answers are those of the rules.

The tests of a round share one collector and go in order, since pruning cannot be undone.
"""

from typing import NamedTuple

import pytest

from tests.support.cases.story import clock
from tests.support.collector import Collector
from tests.support.histories.arrivals import current_answers, deliver, in_disorder, in_one_batch, rebuild
from tests.support.histories.questions import faults_in
from tests.support.histories.strategies import LAST_MINUTE, drawn
from tests.support.neo4j import differences

pytestmark = pytest.mark.slow


class Round(NamedTuple):
    number: int
    histories: int
    batches: int


@pytest.fixture(scope="module", params=[Round(0, 20, 6), Round(1, 80, 10)], ids=["small", "large"])
def round_(request):
    return request.param


@pytest.fixture(scope="module")
def histories(round_):
    return drawn(round_.histories, round_.number)


def empty_collector(cypher, folders):
    cypher("MATCH (m:Upriver) REMOVE m.holder")
    return Collector(folders.mktemp("histories") / "data", take_over=True, **cypher.flags)


@pytest.fixture(scope="module")
def graph_of_one_batch(cypher, histories, tmp_path_factory):
    with empty_collector(cypher, tmp_path_factory) as collector:
        deliver(collector, in_one_batch(histories))
        return cypher.whole_graph()


@pytest.fixture(scope="module")
def told(cypher, round_, histories, graph_of_one_batch, tmp_path_factory):
    """A collector that got the histories in disorder. It starts second, since a database has one writer."""
    with empty_collector(cypher, tmp_path_factory) as collector:
        deliver(collector, in_disorder(histories, round_.batches, round_.number))
        yield collector


def test_order_duplicates_and_batches_leave_no_trace(told, cypher, graph_of_one_batch, histories):
    runs = {(history.name, event.run) for history in histories for event in history.events if event.run}
    assert cypher("MATCH (r:Run) WHERE r.startedAt IS NOT NULL RETURN count(r)") == [(len(runs),)]
    assert differences(graph_of_one_batch, cypher.whole_graph()) == []


def test_answers_are_those_of_the_rules(told, cypher, histories):
    faults = {history.name: faults_in(told, cypher.relationships, history) for history in histories}
    assert {name: found for name, found in faults.items() if found} == {}
    assert sum(found == [] for found in faults.values()) > len(histories) / 2, "the rules decide too few histories"


def test_a_rebuild_makes_the_same_graph(told, cypher, graph_of_one_batch):
    rebuild(told)
    assert differences(graph_of_one_batch, cypher.whole_graph()) == []


def test_pruning_changes_no_current_answer_even_after_a_rebuild(told, histories):
    def answers():
        return {key: answer for history in histories for key, answer in current_answers(told, history).items()}

    before = answers()
    assert told.post("/admin/prune", {}, before=clock(LAST_MINUTE - 2))["runs"] >= len(histories)
    told.settle()
    assert answers() == before
    rebuild(told)
    assert answers() == before
