"""`upriver scan` and `upriver history` on a real Postgres, which also says what the right answers are."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
from psycopg.sql import SQL, Identifier

from tests.support.collector import eventually
from tests.support.postgres import programs, running_postgres

pytestmark = pytest.mark.slow

LIBRARY = (Path(__file__).parents[1] / "data" / "postgres" / "library.sql").read_text()
PASSWORD, SECRET = "horse-battery", "ada@example.com"
# What people and applications run. Some of it only calls the functions and fires the triggers.
WORKLOAD = [
    f"SELECT m.town FROM member m WHERE email = '{SECRET}'",
    "SELECT overdue(1), hours_of(1), top('hits')",
    "SELECT withdrawn()",
    "SELECT v.label FROM voucher v WHERE worth > 3",
    "CALL total_fines()",
    "UPDATE member SET first_name = first_name",
    "UPDATE town SET town = 'Bath'",
    'UPDATE "Staff"."Employee" SET "Full Name" = NULL',
    "INSERT INTO visit (day) VALUES (date '2026-03-01')",
    "INSERT INTO book (book_id, isbn) VALUES (2, '1') ON CONFLICT ON CONSTRAINT one_isbn DO NOTHING",
    "DELETE FROM supplier WHERE stale RETURNING since",
    "UPDATE supplier s SET rating = o.cost FROM offer o WHERE o.code = s.code AND name <> 'x'",
    "SELECT * FROM stock_by_day",
    "SELECT max(given) FROM ONLY donation",
    "SET search_path = archive; SELECT book_id FROM book; RESET search_path",
]
COLUMNS = """
    SELECT nspname, relname, attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND NOT relispartition AND attnum > 0 AND NOT attisdropped
        AND nspname !~ '^(pg_|information_schema)'"""


@pytest.fixture(scope="module")
def server():
    logging = {"logging_collector": "on", "log_destination": "csvlog,jsonlog", "log_filename": "log"}
    with running_postgres(shared_preload_libraries="pg_stat_statements", log_timezone="CET", **logging) as running:
        with running.connect() as admin:
            admin.execute(f"CREATE ROLE scanner LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_stats")
            admin.execute(f"CREATE ROLE stranger LOGIN PASSWORD '{PASSWORD}'")
            admin.execute(f"CREATE ROLE maria LOGIN PASSWORD '{PASSWORD}'")
        yield running


def create(server, database, script):
    with server.connect() as admin:
        admin.execute(f"CREATE DATABASE {database}")
    change(server, database, script)


def change(server, database, script):
    with server.connect(database) as admin:
        admin.execute(script)


def scan(collector, server, database, *flags, login="scanner"):
    done = collector.run("scan", server.url(database, f"{login}:{PASSWORD}"), *flags)
    assert done.returncode == 0, done.stderr
    return done


def check(collector, database, statement):
    return collector.post("/check", {"sql": statement, "dialect": "postgres", "database": database})


def verdict(collector, database, table, column):
    return check(collector, database, f"ALTER TABLE {table} DROP COLUMN {column}")["verdict"]


@pytest.fixture(scope="module")
def library(server, collector):
    create(server, "library", LIBRARY + "GRANT USAGE ON SCHEMA tools TO scanner")
    with server.connect("library") as admin:
        admin.execute("SELECT tools.pg_stat_statements_reset()")
        for query in WORKLOAD:
            admin.execute(query)
    first = scan(collector, server, "library")
    return first, scan(collector, server, "library")


def test_no_column_passes_that_postgres_or_a_query_needs_and_the_spare_ones_do(library, server, collector):
    needed, passed = set(), set()
    with server.connect("library") as admin:
        columns = admin.execute(COLUMNS).fetchall()
        for column in columns:
            drop = SQL("ALTER TABLE {} DROP COLUMN {}").format(Identifier(*column[:2]), Identifier(column[2]))
            try:
                with admin.transaction(force_rollback=True):
                    for statement in ("DISCARD PLANS", drop, *WORKLOAD):
                        admin.execute(statement, prepare=False)
            except psycopg.Error:
                needed.add(column)
            if check(collector, "library", drop.as_string())["verdict"] == "safe":
                passed.add(column)
    spare = {column for column in columns if column[2].lower().startswith("spare")} - needed
    assert len(needed) > 60
    assert len(spare) > 15
    assert needed & passed == set()
    assert spare - passed == set()


def test_it_says_what_it_found_and_a_second_scan_adds_nothing(library):
    first, second = library
    assert "10 views" in first.stdout
    assert "public.size_of(pg_catalog.text)" in first.stderr
    assert "\n0 new events" in second.stdout


def test_tables_have_their_types_comments_and_keys_and_partitions_are_their_parent(library, server, collector):
    namespace = f"postgres://127.0.0.1:{server.port}"
    book = collector.get("/dataset", namespace=namespace, name="library.public.book")
    columns = {column["name"]: (column["type"], column["description"]) for column in book["columns"]}
    assert book["description"] == "One row a title"
    assert (columns["isbn"], columns["price"]) == (("text", "Thirteen digits"), ("numeric(6,2)", None))
    assert {"name": "book_pkey", "type": "primary", "columns": ["book_id"]} in book["facets"]["upriver_keys"]["keys"]
    assert [item["name"] for item in collector.get("/datasets", q="loan")["items"]] == ["library.public.loan"]


@pytest.mark.parametrize(
    ("source", "reached"),
    [
        ("member.last_name", {"member_list.name", "names.name"}),
        ("book.price", {"worth.total"}),
        ("loan.desk", {"last_year.desk"}),
        ("loan.fine", {"fines.total"}),
        ("offer.cost", {"supplier.rating"}),
    ],
)
def test_views_functions_and_recorded_writes_have_column_lineage(library, server, collector, source, reached):
    table, column = source.split(".")
    place = {"namespace": f"postgres://127.0.0.1:{server.port}", "name": f"library.public.{table}", "column": column}
    items = (item for item in collector.get("/impact", **place)["items"] if item["effect"] == "value")
    assert {f"{item['name'].split('.')[-1]}.{item['column']}" for item in items if not item["possible"]} == reached


def test_safe_rests_on_these_readers_and_a_table_goes_with_its_own_parts(library, collector):
    answer = check(collector, "library", "ALTER TABLE member DROP COLUMN spare_phone")
    assert answer["basis"]["readers"].keys() == {"scan", "pg_stat_statements"}
    assert check(collector, "library", "DROP TABLE climate")["verdict"] == "safe"
    assert check(collector, "library", "DROP TABLE ticket")["verdict"] == "breaks"


def test_neither_the_password_nor_a_literal_is_stored(library, collector):
    stored = collector.get("/export")
    assert "WHERE email = $1" in stored
    assert PASSWORD not in stored
    assert SECRET not in stored


def test_what_is_gone_ends_its_uses(server, collector):
    readers = """
        CREATE VIEW v AS SELECT a FROM t;
        CREATE PROCEDURE p() LANGUAGE sql AS 'INSERT INTO u (x) SELECT b FROM t';
        CREATE POLICY mine ON t USING (c > 0);"""
    create(server, "fleeting", "CREATE TABLE t (a int, b int, c int); CREATE TABLE u (x int);" + readers)
    gone = "DROP VIEW v; DROP POLICY mine ON t; CREATE OR REPLACE PROCEDURE p() LANGUAGE sql AS 'TABLE u'"
    for script, expected in (("", "breaks"), (gone, "safe"), ("DROP PROCEDURE p;" + readers, "breaks")):
        change(server, "fleeting", script)
        assert "pg_stat_statements is not installed" in scan(collector, server, "fleeting").stderr
        assert [verdict(collector, "fleeting", "t", column) for column in "abc"] == [expected] * 3


def test_a_dump_needs_no_column(server, collector):
    create(server, "dumped", "CREATE EXTENSION pg_stat_statements; CREATE TABLE t (a int, b int)")
    subprocess.run([programs() / "pg_dump", server.url("dumped")], check=True, stdout=subprocess.DEVNULL)
    change(server, "dumped", "COPY public.t (a) TO '/dev/null'")
    scan(collector, server, "dumped")
    assert [verdict(collector, "dumped", "t", column) for column in "ab"] == ["breaks", "safe"]


def test_a_view_of_dbt_keeps_its_code_and_descriptions_and_still_holds_its_source(server, collector):
    model, namespace = "WITH s AS (SELECT * FROM public.t) SELECT a FROM s", f"postgres://127.0.0.1:{server.port}"
    create(server, "modelled", f"CREATE TABLE t (a int, b int); CREATE VIEW v AS {model}")
    table, view = ({"namespace": namespace, "name": f"modelled.public.{name}"} for name in "tv")
    code = {"jobType": {"integration": "DBT", "jobType": "MODEL"}, "sql": {"query": model}}
    described = {"schema": {"fields": [{"name": "a", "description": "From dbt"}]}}
    described["dbt_model"] = {"config": {"materialized": "view"}}
    built = {"job": {"namespace": "dbt", "name": "model.shop.v", "facets": code}, "inputs": [table]}
    collector.send([built | {"eventTime": "2026-01-01T00:00:00Z", "outputs": [view | {"facets": described}]}])
    scan(collector, server, "modelled")
    page = collector.get("/dataset", **view)
    assert [job["name"] for job in page["writers"]] == ["model.shop.v"]
    assert [(column["type"], column["description"]) for column in page["columns"]] == [("integer", "From dbt")]
    assert verdict(collector, "modelled", "t", "b") == "breaks"


def test_queries_that_the_login_may_not_see_are_doubts_until_it_may(server, collector):
    tables = "CREATE TABLE t (a int, b int); CREATE TABLE u (a int); GRANT SELECT ON t TO maria"
    create(server, "guarded", f"CREATE EXTENSION pg_stat_statements; {tables}")
    with server.connect("guarded", f"maria:{PASSWORD}") as maria:
        maria.execute("SELECT a FROM t")
    assert "not allowed to see" in scan(collector, server, "guarded", login="stranger").stderr
    places = (("t", "a"), ("t", "b"), ("u", "a"))
    assert [verdict(collector, "guarded", *place) for place in places] == ["unknown"] * 3  # A superuser made `u`.
    scan(collector, server, "guarded")
    assert [verdict(collector, "guarded", *place) for place in places] == ["breaks", "safe", "safe"]


@pytest.mark.parametrize(
    ("number", "text", "expected"),
    [
        (1, "given", ["unknown", "unknown"]),
        (2, "format('SELECT max(%I) FROM %I', given, given)", ["unknown", "unknown"]),
        (3, "'DELETE FROM ' || quote_ident(given) || ' WHERE stale'", ["unknown", "safe"]),
        (4, "format('REFRESH MATERIALIZED VIEW %I', given)", ["safe", "safe"]),
    ],
)
def test_sql_that_is_built_for_any_table_is_a_doubt_until_it_is_retired(server, collector, number, text, expected):
    function = f"CREATE PROCEDURE run(given text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE {text}; END $$"
    create(server, name := f"built{number}", f"CREATE TABLE t (stale bool); CREATE TABLE u (a int); {function}")
    scan(collector, server, name)
    places = (("t", "stale"), ("u", "a"))
    assert [verdict(collector, name, *place) for place in places] == expected
    if number == 1:
        job = {"namespace": f"postgres://127.0.0.1:{server.port}"}
        job["name"] = collector.get("/jobs", q=f"text) in {name}")["items"][0]["name"]
        collector.post("/edits", {"action": "retireJob", "job": job, "reason": "it needs no column"})
        scan(collector, server, name)
        assert [verdict(collector, name, *place) for place in places] == ["safe", "safe"]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://scanner:wrong-{password}@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgresql://scanner:{password}@127.0.0.1:{port}/nowhere", 'database "nowhere" does not exist'),
        ("mysql://scanner:{password}@127.0.0.1:{port}/postgres", "is not like postgresql://"),
    ],
)
def test_a_wrong_address_or_login_is_a_clear_error_that_stores_nothing(server, collector, address, cause):
    before = collector.get("/status")["events"]
    done = collector.run("scan", address.format(password=PASSWORD, port=server.port))
    assert (done.returncode, collector.get("/status")["events"]) == (1, before)
    assert cause in done.stderr
    assert PASSWORD not in done.stderr


def test_csvlog_and_jsonlog_give_the_same_uses(server, collector):
    tables = """
        CREATE TABLE t (a int, b text, c int, d int, e int, f int, spare int) PARTITION BY LIST (a);
        CREATE TABLE t_1 PARTITION OF t DEFAULT; CREATE TABLE u (x int, stale bool, spare int);
        CREATE SCHEMA other; CREATE TABLE other.t (spare int); INSERT INTO t (c) VALUES (0);
        ALTER DATABASE logged SET log_statement = 'all'"""
    create(server, "logged", tables)
    with server.connect("logged") as session:
        session.execute(f"SELECT 1\nFROM public.t WHERE b = '{SECRET}'")
        with suppress(psycopg.errors.DivisionByZero):
            session.execute("SELECT 1 / c FROM public.t")
        for number in range(3):
            session.execute("SELECT d FROM t_1 WHERE d = %s", [number])
        session.execute("INSERT INTO u (x) SELECT e FROM public.t; DELETE FROM u WHERE stale")
        session.execute('/* {"app": "dbt"} */ SELECT f FROM public.t')
        session.execute("SET search_path = other")
        session.execute("SELECT spare FROM t")
        session.execute("SELECT 'the end'")
    logs = [server.data / "log" / f"log.{ending}" for ending in ("csv", "json")]
    eventually(lambda: all("the end" in log.read_text() for log in logs))
    scan(collector, server, "logged")
    flags = ("--dialect", "postgres", "--namespace", f"postgresql://127.0.0.1:{server.port}")
    first, second = (collector.run("history", log, *flags) for log in logs)
    assert "4 shapes kept; 0 not understood" in first.stdout, first.stderr
    assert "\n0 new events, 4 stored already" in second.stdout, second.stderr
    places = [*(("t", column) for column in ("b", "c", "d", "e", "f", "spare")), ("u", "x"), ("u", "stale")]
    used = [
        place
        for place in (*places, ("u", "spare"), ("other.t", "spare"))
        if verdict(collector, "logged", *place) != "safe"
    ]
    assert used == [("t", "b"), ("t", "d"), ("t", "e"), ("u", "x"), ("u", "stale"), ("other.t", "spare")]
    runs = [json.loads(line) for line in collector.get("/export", dataset="logged.public.t").splitlines()]
    assert sorted(run["run"]["facets"]["upriver_query"]["count"] for run in runs if "run" in run) == [1, 1, 3]
    assert SECRET not in collector.get("/export")
