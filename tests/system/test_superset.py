"""A real Superset on a real Postgres, which tells what breaks."""

import pytest

from tests.support import superset
from tests.support.superset import PASSWORD, TABLES, Api

pytestmark = pytest.mark.slow


def test_the_charts_that_impact_lists_are_those_that_fail(collector, tmp_path):
    from tests.support.postgres import running_postgres

    def imports(user="admin", password=PASSWORD):
        return collector.run("superset", "import", url, "--username", user, env={"SUPERSET_PASSWORD": password})

    def failing():
        return {name for name, number in charts.items() if not api.http.get(f"/chart/{number}/data/").is_success}

    with superset.running_superset(tmp_path) as url, running_postgres() as postgres:
        charts = superset.furnish(api := Api(url), postgres)
        namespace = f"postgres://127.0.0.1:{postgres.port}"
        collector.send(superset.declared_tables(namespace))
        # More than one page of them, so that the others are on the last.
        for number in range(100):
            spare = {"slice_name": f"spare {number}", "datasource_id": 2, "datasource_type": "table", "viz_type": "pie"}
            api("POST", "/chart/", **spare, params='{"metric": "count"}')
        assert "refused the login" in imports(password="wrong").stderr
        assert "108 charts" in imports().stdout
        assert imports().stdout.splitlines()[-1].startswith("0 new events")

        listed = superset.uses_in(collector, namespace)
        assert failing() == set()
        with postgres.connect("shop") as shop:
            for column in (definition.split()[0] for definition in TABLES["orders"].split(",")):
                shop.execute(f"alter table orders rename {column} to gone")
                assert failing() == listed[f"orders.{column}"] & charts.keys(), column
                shop.execute(f"alter table orders rename gone to {column}")

        api("DELETE", f"/chart/{charts['Heavy orders']}")
        assert imports().returncode == 0
        assert superset.uses_in(collector, namespace) == {
            column: users - {"Heavy orders"} for column, users in listed.items()
        }
