"""Small histories with their right answers, each told in order, reversed, and shuffled with duplicates."""

import pytest

from tests.support.cases import CASES
from tests.support.cases.story import ORDERS, call, faults_of, told_in_every_order

# The plain tests put the same cases to the projector alone.
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def told(collector):
    return told_in_every_order(CASES, collector.send)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_case(collector, told, case):
    def ask(path, **query):
        return call(f"{collector.url}/api/v1{path}", **query)

    assert {order: faults_of(ask, told[case, order]) for order in ORDERS} == {order: [] for order in ORDERS}
