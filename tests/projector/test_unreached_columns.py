"""A column that a script needs, though no edge leads from it to a stored table."""

from datetime import UTC, datetime

import pytest

from model import sql
from model.datasets.mapping import Table
from model.datasets.names import Name
from tests.support.projector import Projected
from tests.support.uses import Warehouse


@pytest.mark.parametrize("is_stored", [True, False], ids=["stored", "sent with a run"])
@pytest.mark.parametrize(
    ("script", "written"),
    [
        ("create temp table s as select id, v from d.s.a; insert into d.s.t (id, v) select id, 1 from s", ["d.s.t"]),
        ("create temp table s as select v from d.s.a", []),
        ("insert into d.s.a (id) values (1) returning v", ["d.s.a"]),
    ],
)
def test_its_job_is_a_reader(tmp_path, script, written, is_stored):
    warehouse, store = Warehouse(), Projected(tmp_path)
    warehouse.run("load", 2, writes=["d.s.a"])

    def known(parts):
        return Table(Name(warehouse.namespace, ".".join(parts)), columns=("id", "v"))

    if is_stored:
        statements = sql.analyse(script, "postgres", known)
        warehouse.events += sql.as_events(statements, Name("jobs", "nightly"), datetime.now(UTC), "postgres", script)
    else:
        warehouse.run("nightly", 1, script, writes=written, engine="AIRFLOW")
    store.send(warehouse.take())

    answer = store.get("/impact", namespace=warehouse.namespace, name="d.s.a", column="v")
    assert [(reader["name"], reader["possible"]) for reader in answer["readers"]] == [("nightly", False)]
