import pytest

from model.datasets.names import Name
from model.lineage.onlookers import Onlooker

ORDERS = Name("db", "shop.orders")


@pytest.mark.parametrize(
    ("sql", "uses_amount"),
    [
        ("SELECT id, count(*) FROM shop.orders GROUP BY 1", False),
        ("CREATE TEMP VIEW v AS SELECT amount FROM orders", False),
        ('SELECT id FROM orders WHERE "Amount" > 0', True),
        ("SELECT DISTINCT ON (id) * FROM orders", True),
        ("SELECT /* all */ o.* FROM orders o", True),
        ("SELECT to_json(o) FROM orders o", None),
        ("SELECT c FROM orders AS o (a, b, c)", None),
        ("SELECT id FROM orders NATURAL JOIN refunds", None),
        ("COPY orders TO STDOUT", None),
        ("CALL export('orders')", None),
        ("SELECT total FROM some_view", None),
        ("SELECT id FROM orders WHERE", None),
        (None, None),
    ],
)
def test_a_column_is_unused_only_if_the_sql_shows_it(sql, uses_amount):
    assert Onlooker(Name("bi", "report"), sql, "postgres").uses((ORDERS, "amount")) is uses_amount


def test_reading_a_struct_uses_its_members():
    assert Onlooker(Name("bi", "report"), "SELECT address FROM orders").uses((ORDERS, "address.city"))
