import json
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace

from model.check import review
from model.check.records import Model, Proposal
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.dbt.settings import RAN_HERE, UNCHANGED_SINCE, settings_of
from tests.support.warehouse import Warehouse

GROUPS = yaml.safe_load((Path(__file__).parents[1] / "data/sql_changes.yaml").read_text())
HARMFUL = [json.loads(line) for line in (Path(__file__).parents[1] / "data/harmful.jsonl").read_text().splitlines()]


def differences(findings):
    return [" ".join(filter(None, (node[0].name, node[1], kind))) for node, kind, *_ in findings.differences]


def sources_of(findings, table):
    mappings = findings.rewrites[Name("db", table)].mappings
    return {(f"{flow.source.name}.{flow.source_column}", flow.column) for m in mappings for flow in m.flows}


def rewrites():
    for name, group in GROUPS.items():
        cases = [(group["recorded"], ""), *((sql, "") for sql in group.get("same", ())), *group["differs"].items()]
        for number, (sql, expected) in enumerate(cases):
            yield pytest.param(group, sql, expected, id=f"{name} {number}")


@pytest.mark.parametrize(("group", "sql", "expected"), list(rewrites()))
def test_what_differs(group, sql, expected):
    columns = {"t": group["columns"]} if "columns" in group else {}
    findings = Warehouse({"t": group["recorded"]}, group.get("dialect", "postgres"), columns=columns).check(sql)
    assert ", ".join(found.removeprefix("t ") for found in differences(findings)) == expected
    assert findings.doubts == []


@pytest.mark.parametrize(("dialect", "recorded", "sql"), HARMFUL)
def test_what_is_not_known_to_be_harmless_counts(dialect, recorded, sql):
    """Model-labelled, across dialects that no engine here runs."""
    types = {"a": {"k": "int", "v": "int", "s": "text", "ts": "timestamp"}, "b": {"k": "int", "w": "int", "s": "text"}}
    warehouse = Warehouse({"t": recorded}, dialect, "SQL", types=types | {"t": {"k": "int", "v": "int"}})
    findings = warehouse.check(sql, target=None)
    assert findings.differences or findings.doubts
    assert all(each.before != each.after for each in findings.differences)
    assert not any("cannot be analysed" in doubt.reason for doubt in findings.doubts)


@pytest.mark.parametrize("recorded", [{}, {"stage": ("id",)}], ids=["unknown", "recorded"])
@pytest.mark.parametrize(
    "staging",
    [
        "CREATE TABLE stage AS SELECT id FROM orders WHERE id > {}",
        "CREATE TABLE stage (id int); INSERT INTO stage SELECT id FROM orders; DELETE FROM stage WHERE id > {}",
    ],
)
def test_a_table_that_a_script_drops_again_is_seen_through(staging, recorded):
    script = staging + "; INSERT INTO t (id) SELECT id FROM stage; DROP TABLE stage"
    warehouse = Warehouse({"t": script.format(1)}, integration="AIRFLOW", columns=recorded)
    unchanged = warehouse.check(script.format(1), target=None)
    assert (unchanged.differences, unchanged.doubts) == ([], [])
    assert differences(warehouse.check(script.format(2), target=None)) == ["t rows"]


def test_a_difference_quotes_the_smallest_sql_that_changed():
    sql = "SELECT round(x) AS total FROM (SELECT sum(amount){} AS x FROM orders WHERE id > 0 AND {} GROUP BY id) s"
    findings = Warehouse({"t": sql.format("", "day > '2026'")}).check(sql.format(" * 100", "day > '2027'"))
    assert [difference[2:4] for difference in findings.differences] == [
        ("day > '2026'", "day > '2027'"),
        ("ROUND(x)", "SUM(amount) * 100"),
    ]


@pytest.mark.parametrize(
    ("sql", "kind", "reason"),
    [
        ("SELECT id FROM", "unread", "does not parse at line 1"),
        ("-- nothing", "unread", "no statement"),
        ("CALL refresh()", "unread", r"CALL refresh(): this kind"),
        ("DROP SCHEMA shop CASCADE", "unread", "DROP SCHEMA"),
        ("DROP TYPE mood CASCADE", "unread", "DROP TYPE"),
        ("ALTER TABLE t SET SCHEMA attic", "unread", "SET SCHEMA"),
        ("CREATE OR REPLACE FUNCTION net(a int) RETURNS int AS $$ SELECT a $$ LANGUAGE sql", "unread", "function"),
        ("CREATE PROCEDURE p() LANGUAGE plpgsql AS $$ BEGIN DROP TABLE t; END $$", "unread", "drops nothing until"),
        ("CREATE TABLE t AS SELECT id FROM {{ ref('orders') }}", "unread", "placeholder"),
        ("REVOKE SELECT ON t FROM bi", "uncompared", "lock a reader out"),
        ("DENY SELECT ON t TO bi", "uncompared", "lock a reader out"),
        ("DROP INDEX by_id", "uncompared", "name the index's table"),
        ("DROP ROLE IF EXISTS bi", "uncompared", "lock a reader out"),
        ("ALTER USER bi NOLOGIN", "uncompared", "lock a reader out"),
        ("CREATE OR REPLACE ROLE bi", "uncompared", "lock a reader out"),
        ("GRANT OWNERSHIP ON TABLE t TO ROLE x REVOKE CURRENT GRANTS", "uncompared", "lock a reader out"),
        ("ALTER DEFAULT PRIVILEGES REVOKE SELECT ON TABLES FROM bi", "unread", "REVOKE"),
        ("DROP OWNED BY bi", "unread", "DROP OWNED"),
        ("SELECT id FROM orders", "target", "bare SELECT"),
        ("CREATE TABLE tt AS SELECT id FROM orders", "target", "no event names this table"),
        ("DROP TABLE tt", "target", "no event names this table"),
        ("ALTER TABLE t DROP COLUMN typo", "target", "no event names this column"),
        ("ALTER TABLE customers ALTER country TYPE int", "uncompared", "type is not recorded"),
        ("CREATE TABLE t AS SELECT * FROM mystery", "uncompared", "`*` gives are not known"),
        ("INSERT INTO t SELECT id FROM orders WHERE day > :since", "uncompared", "variables"),
    ],
)
def test_what_cannot_be_told_is_a_doubt(sql, kind, reason):
    [doubt] = Warehouse({"t": "SELECT id FROM orders"}).check(sql, target=None).doubts
    assert doubt.kind == kind
    assert reason in doubt.reason


def test_a_revocation_that_the_recorded_script_has_too_is_no_doubt():
    script = "CREATE TABLE t AS SELECT id FROM orders; REVOKE ALL ON t FROM public"
    warehouse = Warehouse({"t": script}, integration="AIRFLOW")
    assert warehouse.check(f"{script.lower()}; CREATE ROLE bi; ALTER ROLE bi LOGIN", target=None).doubts == []
    assert len(warehouse.check(script.replace("public", "bi"), target=None).doubts) == 1


def test_without_recorded_sql_edges_are_compared_and_the_rest_is_in_doubt():
    warehouse = Warehouse({"t": "SELECT id, md5(email) AS contact, country FROM customers"}, integration="SPARK")
    findings = warehouse.check("SELECT id, md5(country) AS contact FROM customers WHERE id > 0")
    assert differences(findings) == ["t country dropped", "t rows", "t contact expression"]
    assert [(doubt.kind, doubt.may_break) for doubt in findings.doubts] == [("edges", False)]


STAGED = "SELECT id, email FROM customers"
PROJECT = {
    "staged": STAGED,
    "passed": "SELECT * FROM staged",
    "mart": "WITH c AS (SELECT * FROM passed) SELECT id, email AS contact FROM c",
}


def test_a_rename_on_both_sides_changes_nothing_further_on():
    renamed = {"staged": STAGED.replace("email", "email AS mail"), "mart": PROJECT["mart"].replace("email", "mail")}
    findings = Warehouse(PROJECT).check_models(**PROJECT | renamed)
    assert differences(findings) == ["staged email renamed", "passed email renamed"]
    assert sources_of(findings, "mart") == {("passed.id", "id"), ("passed.mail", "contact")}


def test_a_model_that_still_names_a_lost_column_fails_whole():
    findings = Warehouse(PROJECT).check_models(**PROJECT | {"staged": "SELECT id FROM customers"})
    assert differences(findings) == ["staged email dropped", "passed email dropped"]
    assert ("staged.email", "email") in sources_of(findings, "passed")
    assert ("passed.email", None) in sources_of(findings, "mart")


def test_files_are_judged_together_in_any_order():
    warehouse = Warehouse({"staged": STAGED, "mart": "SELECT email AS contact FROM staged"})
    mart = "CREATE VIEW mart AS SELECT mail AS contact FROM staged"
    findings = warehouse.check(mart, "CREATE VIEW staged AS SELECT id, email AS mail FROM customers")
    assert differences(findings) == ["staged email renamed"]


def test_a_new_model_is_seen_through():
    findings = Warehouse({"t": "SELECT lower(email) AS e FROM customers"}).check_models(
        cleaned="SELECT id, lower(email) AS address FROM customers", t="SELECT address AS e FROM cleaned"
    )
    assert (findings.differences, findings.doubts) == ([], [])


def test_a_renamed_model_changes_nothing_further_on():
    warehouse, deleted = Warehouse(PROJECT), {"deleted": [Name("db", "staged"), Name("db", "passed")]}
    mart = PROJECT["mart"].replace("passed", "tidy")
    assert differences(warehouse.check_models(deleted, tidy=STAGED, mart=mart)) == ["staged dropped", "passed dropped"]
    assert differences(warehouse.check_models(deleted, tidy=STAGED + " WHERE id > 1", mart=mart))[2:] == ["mart rows"]


def test_a_seed_that_loses_a_column():
    seeds = [Table(Name("db", "customers"), columns=("ID", "country", "phone"))]
    findings = Warehouse({"t": STAGED}).check_models({"seeds": seeds}, t=STAGED)
    assert differences(findings) == ["customers email dropped"]
    assert ("customers.email", None) in sources_of(findings, "t")


def test_what_dbt_stamps_on_a_model_is_no_change():
    first, second = ("0b9a4c6e-5f0e-4c57-9d0a-3f1f7c2d8e1" + digit for digit in "12")
    sql = "SELECT '{}' AS run, '2026-03-01 04:00:0{}+00:00' AS at FROM orders"
    warehouse, compiled = Warehouse({"t": sql.format(first, "1.250417")}), {"invocation": second}
    assert differences(warehouse.check_models(compiled, t=sql.format(second, "7.031990"))) == []
    assert differences(warehouse.check_models(t=sql.format(second, "7"))) == ["t run expression", "t at expression"]


def test_a_python_model_is_in_doubt_only_if_it_is_edited():
    code, warehouse = "def model(dbt, session):\n    return dbt.ref('a')\n", Warehouse({"t": STAGED})
    warehouse.written["t"] = warehouse.written["t"]._replace(code=(code,))

    def doubts(text):
        models = [Model(warehouse.find_table(("t",)), text, is_python=True)]
        return [doubt.kind for doubt in review(Proposal("duckdb", models=models), warehouse.records).doubts]

    assert doubts(f"# Unchanged.\n{code}\n# This part is user provided model code\nrefs = 1") == []
    assert doubts(code.replace("'a'", "'b'")) == ["uncompared"]


def test_models_that_are_not_compiled_or_not_known_are_doubts():
    warehouse = Warehouse(PROJECT)
    assert [doubt.at for doubt in warehouse.check_models(**PROJECT | {"mart": None}).doubts] == [
        (Name("db", "mart"), None)
    ]
    assert [doubt.kind for doubt in warehouse.check_models(dev_staged=STAGED).doubts] == ["target"]


def test_a_reader_misses_a_column_that_feeds_nothing():
    warehouse = Warehouse({"t": "WITH c AS (SELECT id, email FROM customers) SELECT id FROM c"})
    assert ("customers.email", None) in sources_of(warehouse.check("ALTER TABLE customers DROP email"), "t")


def test_a_new_column_matters_to_a_reader_that_takes_them_all():
    warehouse = Warehouse({"t": "SELECT DISTINCT * FROM customers", "u": "SELECT * FROM customers"})
    assert differences(warehouse.check("ALTER TABLE customers ADD phone text")) == ["t rows"]


@pytest.mark.slow
def test_long_generated_sql_is_compared():
    unions = " UNION ALL ".join(f"SELECT id FROM orders WHERE amount = {n}" for n in range(300))
    chain = ", ".join(f"c{n + 1} AS (SELECT id + id AS id FROM c{n})" for n in range(200))
    sql = f"WITH c0 AS ({unions}), {chain} SELECT id FROM c200 WHERE " + " OR ".join(f"id = {n}" for n in range(1000))
    findings = Warehouse({"t": sql}).check(sql.replace("amount = 7 ", "amount = -7 "))
    assert (differences(findings), findings.doubts) == (["t rows"], [])


REBUILD = "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT id FROM orders"


@pytest.mark.parametrize(
    ("build", "before", "after", "lost"),
    [
        (REBUILD, "; GRANT SELECT ON t TO bi", "", 1),
        (REBUILD, "; GRANT SELECT ON t TO bi, clerks", "; GRANT SELECT ON t TO clerks", 1),
        (REBUILD, "; GRANT SELECT, INSERT ON t TO bi", "; GRANT SELECT (id) ON t TO bi", 2),
        (REBUILD, "; GRANT SELECT ON ALL TABLES IN SCHEMA public TO bi", "", 1),
        (REBUILD, "; ALTER TABLE t OWNER TO bi", "", 1),
        (REBUILD, "; GRANT SELECT ON t TO bi", '; grant all on table "t" /* both */ to clerks, BI', 0),
        (REBUILD, "; GRANT SELECT ON orders TO bi; GRANT clerks TO bi", "", 0),
        ("INSERT INTO t (id) SELECT id FROM orders", "; GRANT SELECT ON t TO bi", "", 0),
        ("CREATE OR REPLACE TABLE t", " COPY GRANTS AS SELECT id FROM orders", " AS SELECT id FROM orders", 1),
    ],
)
def test_a_table_that_is_made_anew_misses_a_grant_that_goes(build, before, after, lost):
    warehouse = Warehouse({"t": build + before}, "snowflake" if "COPY" in before else "postgres", "AIRFLOW")
    assert warehouse.check(build + before, target=None).doubts == []
    findings = warehouse.check(build + after, target=None)
    assert (findings.differences, ["locked out" in doubt.reason for doubt in findings.doubts]) == ([], [True] * lost)


@pytest.mark.parametrize(
    ("command", "ran_here", "doubts"), [("nightly", 0, 0), ("ci", 6, 0), ("ci", 9, 1), (None, 0, 1)]
)
def test_an_old_seed_counts_as_run_only_in_the_folder_of_that_run(command, ran_here, doubts):
    warehouse, seed = Warehouse({"t": "SELECT id FROM orders"}), Name("db", "orders")
    warehouse.written["t"] = warehouse.written["t"]._replace(invocation="nightly", span=range(5, 8))
    records = warehouse.records
    records.tables[seed] = replace(records.tables[seed], last_run=5)
    settings = [(seed, settings_of({"materialized": "seed", UNCHANGED_SINCE: 4}, "0f" * 32))]
    settings.append((Name("db", "t"), settings_of({"materialized": "table", RAN_HERE: ran_here}, None)))
    assert len(review(Proposal(None, settings=settings, invocation=command), records).doubts) == doubts
