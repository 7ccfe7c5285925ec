"""Random histories, through the projector alone. HISTORIES=5000 tries more of them."""

import pytest

from tests.support.histories.arrivals import in_disorder
from tests.support.histories.questions import faults_in
from tests.support.histories.strategies import invent
from tests.support.projector import Projected
from tests.support.seeds import seeds

TOGETHER = 10


@pytest.mark.parametrize("first", seeds("HISTORIES", 100, TOGETHER))
def test_any_arrival_gives_one_graph_and_the_answers_of_the_rules(first, tmp_path):
    histories, projected = [invent(number) for number in range(first, first + TOGETHER)], Projected(tmp_path)
    for number, batch in enumerate(in_disorder(histories, 12, first)):
        projected.send(batch)
        if number % 5 == 4:
            projected.restart()
    faults = {history.name: faults_in(projected, projected.graph.relationships, history) for history in histories}
    assert {name: found for name, found in faults.items() if found} == {}
    assert [] in faults.values(), "the rules decide none of these histories"

    told = projected.graph.whole()
    projected.rebuild()
    assert told == projected.graph.whole()
