"""A real Superset in an environment of its own, what the tests put into it, and a stand-in that replays its answers.

`python -m tests.support.superset` records those anew, into tests/data/superset.json.gz.
"""

import gzip
import json
import os
import re
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import httpx2

from tests.support.collector import eventually
from tests.support.dbt import programs_of
from tests.support.ports import free_port

RECORDING = Path(__file__).parents[1] / "data" / "superset.json.gz"
PASSWORD = "not-a-s3cret"
LISTS = ("dataset", "chart", "dashboard", "rowlevelsecurity")
TABLES = {
    "orders": "id int, customer_id int, region text, amount numeric, cost numeric, discount numeric, status text,"
    " channel text, ordered_at timestamp, tenant int, weight int, note text",
    "customers": "id int, name text, country text, region text, segment text, email text",
    "tenants": "id int, login text, plan text",
    "refunds": "id int, amount numeric, reason text, refunded_at timestamp, clerk text",
    "visits": "id int, page text, referrer text",
    "stock": "id int, item text, shelf text",
}
_CONFIG = """
SECRET_KEY = "only-for-these-tests-0123456789-0123456789"
FEATURE_FLAGS = {"ENABLE_TEMPLATE_PROCESSING": True}
WTF_CSRF_ENABLED = False
"""
_START = f"""
import sys
from flask_migrate import upgrade
from superset.app import create_app

with (app := create_app()).app_context():
    upgrade()
    app.appbuilder.add_permissions(update_perms=True)
    (security := app.appbuilder.sm).sync_role_definitions()
    for first, role in (("Ada", "Admin"), ("Alf", "Alpha"), ("Gil", "Gamma")):
        security.add_user(role.lower(), first, role, f"{{role}}@example.com", security.find_role(role), "{PASSWORD}")
app.run("127.0.0.1", int(sys.argv[1]))
"""


@contextmanager
def running_superset(folder):
    """Yields its address. Its users are `admin`, `alpha` and `gamma`."""
    (config := folder / "superset_config.py").write_text(_CONFIG)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    variables |= {"SUPERSET_HOME": str(folder), "SUPERSET_CONFIG_PATH": str(config)}
    port, log = free_port(), folder / "superset.log"
    command = [programs_of("superset") / "python", "-c", _START, str(port)]
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=folder, env=variables, stdout=file, stderr=file) as process,
    ):
        try:
            eventually(lambda: process.poll() is not None or "Running on" in log.read_text(), "Superset", 600)
            assert process.poll() is None, log.read_text()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


class Api:
    def __init__(self, url, user="admin"):
        self.http = httpx2.Client(base_url=f"{url}/api/v1", timeout=120)
        login = {"username": user, "password": PASSWORD, "provider": "db"}
        self.http.headers["Authorization"] = f"Bearer {self('POST', '/security/login', **login)['access_token']}"

    def __call__(self, method, path, **body):
        reply = self.http.request(method, path, json=body or None)
        assert reply.is_success, reply.text
        return reply.json()


def total(column):
    return {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": column}, "label": "total"}


def sql(text):
    return {"expressionType": "SQL", "sqlExpression": text, "label": "result"}


def furnish(api, postgres):
    """Returns the charts' ids by name."""
    with postgres.connect() as server:
        server.execute("create database shop")
    with postgres.connect("shop") as shop:
        shop.execute(";".join(f"create table {name} ({columns})" for name, columns in TABLES.items()))
    uri = postgres.url("shop", f"tests:{PASSWORD}")
    database = api("POST", "/database/", database_name="Shop", sqlalchemy_uri=uri)["id"]

    def dataset(name, query=None):
        return api("POST", "/dataset/", database=database, schema="public", table_name=name, sql=query)["id"]

    orders, customers, visits = map(dataset, ("orders", "customers", "visits"))
    by_country = dataset(
        "by_country",
        "select country, segment, o.amount as paid from Orders o join customers c on c.id = o.customer_id",
    )
    recent = dataset(
        "recent_refunds",
        "select reason, amount from refunds where true"
        " {% if from_dttm %} and refunded_at > '{{ from_dttm }}' {% endif %}",
    )
    chosen = dataset("chosen_stock", "select id, {{ url_param('what', 'item') }} as what from stock")
    stored = api("GET", f"/dataset/{orders}")["result"]
    columns = [{"id": column["id"], "column_name": column["column_name"]} for column in stored["columns"]]
    metrics = {"revenue": "SUM(amount)", "rebates": "SUM(orders.discount)", "orders": "COUNT(*)"}
    api(
        "PUT",
        f"/dataset/{orders}",
        columns=[*columns, {"column_name": "margin", "expression": "amount - cost"}],
        metrics=[{"metric_name": name, "expression": text} for name, text in metrics.items()],
    )
    [admins] = (role["id"] for role in api("GET", "/security/roles/")["result"] if role["name"] == "Admin")
    clause = "tenant in (select id from tenants where login = '{{ current_username() }}')"
    api(
        "POST",
        "/rowlevelsecurity/",
        name="Own tenant",
        filter_type="Regular",
        tables=[orders],
        roles=[admins],
        clause=clause,
    )

    channel = {"filterType": "filter_select", "targets": [{"datasetId": orders, "column": {"name": "channel"}}]}
    metadata = json.dumps({"native_filter_configuration": [channel], "cross_filters_enabled": False})
    finance = api("POST", "/dashboard/", dashboard_title="Finance", json_metadata=metadata, published=True)["id"]
    draft = api("POST", "/dashboard/", dashboard_title="Draft")["id"]
    charts = {}

    def chart(name, on, dimensions, metrics, boards=(), where=None, **more):
        """With the query that the page would save beside the settings."""
        filters = [sql(where) | {"clause": "WHERE"}] if where else []
        params = {"viz_type": "table", "groupby": dimensions, "metrics": metrics, "adhoc_filters": filters} | more
        query = {"columns": dimensions, "metrics": metrics, "extras": {"where": where or ""}, "row_limit": 10}
        context = {"datasource": {"id": on, "type": "table"}, "queries": [query], "force": True}
        charts[name] = api(
            "POST",
            "/chart/",
            slice_name=name,
            viz_type="table",
            datasource_id=on,
            datasource_type="table",
            dashboards=list(boards),
            params=json.dumps(params),
            query_context=json.dumps(context),
        )["id"]

    chart("Revenue by region", orders, ["region"], ["revenue"], [finance], color_scheme="bnbColors")
    chart("Margin by month", orders, [sql("date_trunc('month', ordered_at)")], [total("margin")], [finance, draft])
    chart("Heavy orders", orders, [], [sql("max(weight)")], where="status <> 'note'")
    chart("Customers", customers, ["name"], ["count"], [draft])
    chart("Paid by country", by_country, ["country"], [total("paid")], [finance])
    chart("Refunds", recent, ["reason"], ["count"])
    chart("Stock", chosen, ["id"], ["count"])
    chart("Visits", visits, ["page"], ["count"], sparkle="on")
    return charts


def recording_of(api):
    """The status and the answer for each path, with each list as one page."""
    answers = {}

    def keep(path, query=""):
        reply = api.http.get(path + query)
        answer = {key: value for key, value in reply.json().items() if key in ("count", "result", "message")}
        answers[path] = [reply.status_code, answer]
        return answer.get("result", [])

    keep("/me/roles/")
    keep("/database/1/connection")
    for kind in LISTS:
        for item in keep(f"/{kind}/", "?q=(page_size:100)"):
            keep(f"/{kind}/{item['id']}")
    return answers


def uses_in(collector, namespace):
    """For each column of the tables, the charts and other exposures that its impact lists; `?` if only possibly."""
    found = {}
    for table, columns in TABLES.items():
        for column in (definition.split()[0] for definition in columns.split(",")):
            impact = collector.get("/impact", namespace=namespace, name=f"shop.public.{table}", column=column)
            found[f"{table}.{column}"] = {each["name"] + "?" * each["possible"] for each in impact["exposures"]}
    return found


def declared_tables(namespace):
    """As a scan would."""
    for table, columns in TABLES.items():
        fields = [dict(zip(("name", "type"), each.split(), strict=True)) for each in columns.split(",")]
        dataset = {"namespace": namespace, "name": f"shop.public.{table}", "facets": {"schema": {"fields": fields}}}
        yield {"eventTime": "2026-01-01T00:00:00Z", "dataset": dataset}


class Replay(ThreadingHTTPServer):
    """Tests change `answers`, which are by user, or set `meddle`, which is told of each path before it is answered."""

    def __init__(self, database):
        super().__init__(("127.0.0.1", 0), _Answerer)
        text = re.sub(r"@127\.0\.0\.1:\d+/", f"@{database}/", gzip.decompress(RECORDING.read_bytes()).decode())
        self.url, self.answers = f"http://127.0.0.1:{self.server_port}", json.loads(text)
        self.most, self.meddle = 3, lambda path: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def remove(self, kind, name, user="admin"):
        listed = self.answers[user][f"/{kind}/"][1]
        listed["result"] = [item for item in listed["result"] if name not in item.values()]
        listed["count"] = len(listed["result"])


class _Answerer(BaseHTTPRequestHandler):
    def do_POST(self):
        login = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/api/v1/security/login":
            self._answer(404, "<html>Not found</html>")
        elif login["password"] == PASSWORD:
            self._answer(200, {"access_token": login["username"]})
        else:
            self._answer(401, {"message": "Not authorized"})

    def do_GET(self):
        path, _, query = unquote(self.path).removeprefix("/api/v1").partition("?")
        user, most = self.headers["Authorization"].removeprefix("Bearer "), self.server.most
        status, answer = self.server.meddle(f"{path}?{query}") or self.server.answers[user][path]
        if "result" in answer and (page := re.search(r"page:(\d+)", query)):
            answer = answer | {"result": answer["result"][int(page[1]) * most :][:most]}
        self._answer(status, answer)

    def _answer(self, status, answer):
        self.send_response(status)
        self.end_headers()
        self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    from tests.support.postgres import running_postgres

    with tempfile.TemporaryDirectory() as scratch, running_superset(Path(scratch)) as url, running_postgres() as server:
        furnish(Api(url), server)
        recorded = {user: recording_of(Api(url, user)) for user in ("admin", "alpha", "gamma")}
    RECORDING.write_bytes(gzip.compress(json.dumps(recorded, sort_keys=True).encode(), mtime=0))
