"""The check's work must follow the size of the SQL. It is counted in terms, since time depends on the machine."""

import pytest

from model.plan import terms
from tests.support.warehouse import Warehouse

STEPS = {
    "join": "SELECT a.id, a.amount + b.amount AS amount FROM {0} a JOIN {0} b ON a.id = b.id",
    "union": "SELECT * FROM {0} UNION ALL SELECT * FROM {0}",
    "subquery": "SELECT * FROM {0} WHERE amount > (SELECT avg(amount) FROM {0})",
}


def chain(step, length, least):
    ctes = "".join(f", c{number + 1} AS ({step.format(f'c{number}')})" for number in range(length))
    return f"WITH c0 AS (SELECT id, amount FROM orders WHERE id > {least}){ctes} SELECT * FROM c{length}"


@pytest.fixture
def made(monkeypatch):
    made, digest = [], terms.blake2b
    monkeypatch.setattr(terms, "blake2b", lambda *given, **named: made.append(1) or digest(*given, **named))
    return made


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_ctes_that_each_use_the_one_before_twice(step, made):
    def cost(length):
        made.clear()
        warehouse = Warehouse({"t": chain(step, length, "0")})
        assert warehouse.check(chain(step, length, "1 - 1")).differences == []
        assert warehouse.check(chain(step, length, "1")).differences[0].kind == "rows"
        return len(made)

    assert cost(25) < 3 * cost(12)


def test_columns_that_are_written_as_before_add_no_rewriting_of_a_union(made):
    def query(change, width):
        union = " UNION ALL ".join(f"SELECT * FROM orders WHERE id = {number}" for number in range(40))
        sums = "".join(f", sum(amount * {number}) AS c{number}" for number in range(width))
        return f"SELECT status{sums}, max(amount + {change}) AS last FROM ({union}) u GROUP BY status"

    def cost(width):
        made.clear()
        assert [d.node[1] for d in Warehouse({"t": query(1, width)}).check(query(2, width)).differences] == ["last"]
        return len(made)

    assert cost(16) < 1.3 * cost(1)
