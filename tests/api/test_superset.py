"""`upriver superset import`, on what a real Superset answered."""

import json
import shlex
from uuid import uuid4

import pytest
from typer.testing import CliRunner

from collector.cli import app
from model.errors import UpriverError
from tests.support.ports import free_port
from tests.support.superset import PASSWORD, Replay, declared_tables, uses_in

pytestmark = pytest.mark.slow

ORDERS_CHARTS = {"Revenue by region", "Margin by month", "Heavy orders"}


class Site:
    """A Superset on a database that no other test has."""

    def __init__(self, collector, superset, host):
        self.collector, self.superset, self.namespace = collector, superset, f"postgres://{host}"

    def run(self, command, exits=0, **options):
        env = {"UPRIVER_URL": self.collector.url, "UPRIVER_TOKEN": None, "SUPERSET_PASSWORD": PASSWORD}
        result = CliRunner().invoke(app, shlex.split(command), env=env, catch_exceptions=False, **options)
        assert result.exit_code == exits, result.output
        return result.output

    def imports(self, options="--username admin"):
        return self.run(f"superset import {self.superset.url} {options}")

    def impact(self, place):
        table, column = place.split(".")
        return self.collector.get("/impact", namespace=self.namespace, name=f"shop.public.{table}", column=column)

    def users(self, place):
        return {exposure["name"] for exposure in self.impact(place)["exposures"]}

    def drops(self, table, column, exits, more=""):
        options = f"--dialect postgres --namespace {self.namespace} --database shop {more}"
        return self.run(f"check - {options}", exits, input=f"alter table {table} drop column {column}")

    @property
    def events(self):
        return self.collector.get("/status")["events"]


@pytest.fixture
def site(collector):
    with Replay(host := f"h{uuid4().hex[:10]}.example.com:5432") as superset:
        yield Site(collector, superset, host)


def test_each_column_has_just_the_readers_that_need_it(site):
    site.collector.send(declared_tables(site.namespace))
    assert "The chart Visits may use any column, since its setting sparkle is not understood." in site.imports()
    by_country = {"Paid by country", "by_country", "Finance"}
    secured = {*ORDERS_CHARTS, "Own tenant", "Finance", "Draft"}
    stock = {"Stock?", "chosen_stock?"}
    assert {place: users for place, users in uses_in(site.collector, site.namespace).items() if users} == {
        "orders.region": {"Revenue by region", "Finance"},
        "orders.amount": {"Revenue by region", "Margin by month", "revenue of orders", "margin of orders", "Draft"}
        | by_country,
        "orders.cost": {"Margin by month", "margin of orders", "Finance", "Draft"},
        "orders.discount": {"rebates of orders"},
        "orders.ordered_at": {"Margin by month", "Finance", "Draft"},
        "orders.status": {"Heavy orders"},
        "orders.weight": {"Heavy orders"},
        "orders.channel": {"Finance"},
        "orders.tenant": secured,
        "orders.customer_id": by_country,
        "tenants.id": secured,
        "tenants.login": secured,
        "customers.id": by_country,
        "customers.country": by_country,
        "customers.segment": {"by_country"},
        "customers.name": {"Customers", "Draft"},
        "refunds.reason": {"Refunds", "recent_refunds"},
        "refunds.amount": {"recent_refunds"},
        "refunds.refunded_at": {"Refunds", "recent_refunds"},
        "visits.page": {"Visits"},
        "visits.id": {"Visits?"},
        "visits.referrer": {"Visits?"},
        "stock.id": {"Stock", "chosen_stock"},
        "stock.item": stock,
        "stock.shelf": stock,
    }


def test_impact_and_the_check_name_the_chart_and_its_dashboard(site):
    site.imports()
    harm = "breaks the chart Revenue by region, on the Finance dashboard"
    assert harm in site.run(f"impact shop.public.orders.region --namespace {site.namespace}")
    assert harm in site.drops("orders", "region", 3)
    markdown = site.drops("orders", "cost", 3, "--format markdown")
    assert "- It breaks the chart `Margin by month`, on the `Draft` and `Finance` dashboards" in markdown
    assert "(superset " in site.drops("orders", "note", 0)
    assert "may break the chart Visits" in site.drops("visits", "referrer", 4)
    [chart] = (each for each in site.impact("orders.region")["exposures"] if each["type"] == "chart")
    assert (chart["url"], chart["owners"]) == (f"{site.superset.url}/explore/?slice_id=1", ["Ada Admin"])
    rows = site.collector.get("/reports/unused-columns", namespace=site.namespace)["items"]
    unused = {row["column"]["column"]: (row["certain"], row["restsOn"]) for row in rows}
    assert (unused["note"], unused["referrer"]) == ((True, ["superset"]), (False, ["superset"]))
    assert PASSWORD not in site.collector.get("/export", since="2020-01-01T00:00:00Z", type="DATASET")


def test_a_second_import_adds_nothing_and_what_is_gone_ends_until_it_returns(site):
    site.imports()
    before, whole = site.events, json.dumps(site.superset.answers)
    site.imports()
    assert site.events == before
    for kind, name in (("chart", "Heavy orders"), ("chart", "Visits"), ("dataset", "visits")):
        site.superset.remove(kind, name)
    for kind, name in (("chart", "Paid by country"), ("dataset", "by_country")):
        site.superset.remove(kind, name)
    site.imports()
    assert (site.users("orders.weight"), site.users("orders.region")) == (set(), {"Revenue by region", "Finance"})
    assert site.collector.get("/dataset", namespace=site.namespace, name="shop.public.visits")["exposures"] == []
    assert [site.impact("customers.country")[part] for part in ("items", "readers", "doubts")] == [[], [], []]
    site.superset.answers = json.loads(whole)
    site.imports()
    assert ("Heavy orders" in site.users("orders.weight"), "Paid by country" in site.users("customers.country")) == (
        True,
        True,
    )
    [view] = site.impact("customers.country")["datasets"]
    assert not site.collector.get("/dataset", namespace=view["namespace"], name=view["name"])["dropped"]


@pytest.mark.parametrize("user", ["alpha", "gamma"])
def test_a_login_that_sees_less_says_so_and_ends_nothing(site, user):
    site.collector.send(declared_tables(site.namespace))
    site.imports()
    said = site.imports(f"--username {user} --namespace {site.namespace}")
    assert "This login may not see every" in said
    assert {"Own tenant", "Draft"} <= site.users("tenants.login")
    assert "Paid by country" in site.users("customers.country")


def test_a_database_whose_address_is_hidden_needs_a_namespace(site):
    with pytest.raises(UpriverError, match="give --namespace 'Shop="):
        site.imports("--username alpha")
    with pytest.raises(UpriverError, match="there are Shop"):
        site.imports("--username alpha --namespace Shoe=postgres://db:5432")
    site.imports(f"--username alpha --namespace Shop={site.namespace}")
    assert "Revenue by region" in site.users("orders.region")


def test_a_list_that_shifts_is_read_again_and_a_login_is_renewed(site):
    charts, expired = site.superset.answers["admin"]["/chart/"][1]["result"], [[401, {"msg": "Token has expired"}]]
    last = charts[-1]

    def meddle(path):
        if path.startswith("/chart/?q=(page:1,") and charts[-1] is last:
            charts.insert(0, charts.pop())
        return expired.pop() if path.startswith("/dashboard/") and expired else None

    site.superset.meddle = meddle
    assert "8 charts" in site.imports()


@pytest.mark.parametrize(
    ("path", "answer", "error"),
    [
        ("/chart/?q=(page:1,", [500, {}], "answered 500 for /chart/"),
        ("/chart/?q=(page:1,", [200, {"count": 8, "result": []}], "hold 3 of 8"),
        ("/chart/2?", [404, {}], "answered 404 for /api/v1/chart/2"),
        ("/dashboard/?", [403, {}], "does not let this login read /api/v1/dashboard/"),
        ("/dataset/1?", [200, {"result": {"columns": 1}}], "is not understood"),
        ("/dataset/?", [200, "<html>Sign in</html>"], "not with what was asked for"),
    ],
)
def test_an_answer_that_fails_stores_nothing(site, path, answer, error):
    before = site.events
    site.superset.meddle = lambda asked: answer if asked.startswith(path) else None
    with pytest.raises(UpriverError, match=error):
        site.imports()
    assert site.events == before


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ("{url} --username admin --password wrong", "refused the login of admin"),
        ("{url}", "give a login"),
        ("{url}/elsewhere --username admin", "is not Superset"),
        ("http://127.0.0.1:{free} --username admin", "no Superset answers at"),
        ("ftp://x --username admin", "give Superset's address"),
        ("http://x:port --username admin", "give Superset's address"),
    ],
)
def test_a_wrong_address_or_login_stores_nothing(site, arguments, error):
    before = site.events
    with pytest.raises(UpriverError, match=error):
        site.run(f"superset import {arguments.format(url=site.superset.url, free=free_port())}")
    assert site.events == before


def test_the_address_may_be_a_pages_and_hold_the_login(site):
    site.run(f"superset import {site.superset.url.replace('//', f'//admin:{PASSWORD}@')}/superset/welcome/")
    assert all(each["url"].startswith(f"{site.superset.url}/") for each in site.impact("orders.region")["exposures"])
