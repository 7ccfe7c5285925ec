import json

import pytest

from collector.cli.dbt import read_target
from model.dbt.hooks import other_verbs
from model.dbt.settings import (
    LATEST_VIEW,
    NOT_AT_HAND,
    UNCHANGED_SINCE,
    Builds,
    differences,
    facet_members,
    recorded_settings,
    settings_of,
)
from model.events.facets import Facet
from model.events.redaction import redact
from tests.support import dbt

MERGE = {"materialized": "incremental", "incremental_strategy": "merge", "unique_key": ["day", "id"]}
PARTITIONS = MERGE | {"incremental_strategy": "insert_overwrite", "partition_by": {"field": "day"}}
BATCHES = MERGE | {"incremental_strategy": "microbatch", "event_time": "at", "batch_size": "day", "lookback": 1}
SNAPSHOT = {"materialized": "snapshot", "strategy": "check", "check_cols": ["a", "b"], "hard_deletes": "invalidate"}
HOOKED = {"materialized": "table", "post-hook": [{"sql": "delete from {{ this }} where test"}]}


def settings(config):
    return settings_of(config, None)


def imported(config, **told):
    """As the import records them. `told` is what dbt-ol has said since."""
    facets = {"dbt_settings": facet_members(settings(config))} if config else {}
    facets |= {"dbt_model": {"config": told}} if told else {}
    return recorded_settings({name: Facet(json.dumps(redact(facet)).encode()) for name, facet in facets.items()})


def found(recorded, proposed, **builds):
    rows, doubts = differences(recorded, proposed, Builds(**builds), has_header=True)
    return ["rows"] * bool(rows) + ["uncompared"] * len(doubts)


@pytest.mark.parametrize(
    ("recorded", "change", "expected"),
    [
        (MERGE, {"unique_key": "ID, day"}, []),
        (MERGE, {"partition_by": "day", "on_schema_change": "fail", "lookback": 3}, []),
        (MERGE, {"unique_key": "id"}, ["rows"]),
        (MERGE, {"unique_key": None}, ["rows"]),
        (MERGE, {"incremental_strategy": "append"}, ["rows"]),
        (MERGE, {"predicates": ["day > '2026'"]}, ["rows"]),
        (MERGE, {"merge_update_columns": ["status"]}, ["rows"]),
        (MERGE, {"materialized": "table"}, ["rows"]),
        (PARTITIONS, {"partition_by": {"field": "day", "granularity": "day", "copy_partitions": True}}, []),
        (PARTITIONS, {"partition_by": {"field": "day", "granularity": "month"}}, ["rows"]),
        (BATCHES, {"begin": "2026-05-01"}, ["rows"]),
        (BATCHES, {"lookback": 0}, ["rows"]),
        (SNAPSHOT, {"check_cols": ["b", "a"], "hard_deletes": None, "invalidate_hard_deletes": True}, []),
        (SNAPSHOT, {"check_cols": ["a"]}, ["rows"]),
        (SNAPSHOT, {"snapshot_meta_column_names": {"dbt_valid_to": "until"}}, ["uncompared"]),
        (HOOKED, {"materialized": "view", "unique_key": "id", "pre-hook": "ANALYZE x;"}, []),
        (HOOKED, {"post-hook": ["delete from {{ this }}\n  where test ", "grant select on x to y"]}, []),
        (HOOKED, {"pre-hook": "optimize x zorder by (a)"}, []),
        (HOOKED, {"pre-hook": "OPTIMIZE TABLE x FINAL"}, ["uncompared"]),
        (HOOKED, {"pre-hook": "optimize table x deduplicate by a"}, ["uncompared"]),
        (HOOKED, {"pre-hook": "alter table {{ this }} owner to bi; set work_mem = '1GB'; analyse x"}, []),
        (HOOKED, {"pre-hook": "revoke select on {{ this }} from bi"}, ["uncompared"]),
        (HOOKED, {"pre-hook": "{{ grant_all() }}"}, ["uncompared"]),
        (HOOKED | {"grants": {"select": "bi"}}, {"grants": {"+select": ["clerks", "BI"]}}, []),
        (HOOKED | {"grants": {"select": ["bi", "clerks"]}}, {"grants": {"select": ["clerks"]}}, ["uncompared"]),
        (HOOKED | {"pre-hook": "grant select on {{ this }} to bi"}, {"pre-hook": []}, ["uncompared"]),
        (HOOKED | {"pre-hook": "grant select on {{this}} to bi"}, {"pre-hook": [], "grants": {"select": "bi"}}, []),
        (HOOKED | {"copy_grants": True}, {"copy_grants": False}, ["uncompared"]),
        (HOOKED, {"copy_grants": True}, []),
        (HOOKED | {"variable days": NOT_AT_HAND}, {}, ["uncompared"]),
        (HOOKED, {"post-hook": []}, ["uncompared"]),
        (HOOKED, {"pre-hook": "analyze x; truncate x"}, ["uncompared"]),
        (HOOKED, {"sql_header": "set timezone = 'CET';"}, ["uncompared"]),
        (HOOKED, {"materialized": "our_own"}, ["rows"]),
        (
            HOOKED,
            {"cluster_by": ["a"], "indexes": [{"columns": ["a"]}], "query_tag": "x", "grants": {"select": "b"}},
            [],
        ),
        (HOOKED, {"partitioned_by": ["a"], "delete_condition": "true", "quoting": {}, "event_time": "at"}, []),
        (HOOKED, {"partition_expiration_days": 7}, ["uncompared"]),
        (HOOKED, {"never_heard_of": False}, ["uncompared"]),
        (HOOKED | {"never_heard_of": 1}, {"never_heard_of": None}, ["uncompared"]),
        (HOOKED | {"password": "hunter2", "options": {"token": "x"}}, {}, []),
        (HOOKED | {"engine": "ReplacingMergeTree()"}, {"partition_by": "day"}, ["uncompared"]),
        (MERGE | {"delete_condition": "password = 'x'"}, {}, []),
        (MERGE, {"skip_matched_step": True}, ["rows"]),
        (MERGE, {"full_refresh": True}, ["rows"]),
        (MERGE, {"full_refresh": False, "liquid_clustered_by": "day"}, []),
        (MERGE, {"on_schema_change": "sync_all_columns"}, ["rows"]),
        (MERGE, {"inserts_only": True}, ["uncompared"]),
        (PARTITIONS, {"liquid_clustered_by": "day"}, ["rows"]),
        (PARTITIONS, {"partition_by": {"field": "day", "range": {"start": 0, "end": 9, "interval": 3}}}, ["rows"]),
        ({"materialized": "incremental"}, {"partitioned_by": ["day"]}, ["rows"]),
        ({"materialized": "incremental"}, {"partition_by": "day"}, []),
        ({"materialized": "our_own"}, {"unique_key": "id"}, ["rows"]),
    ],
)
def test_what_differs(recorded, change, expected):
    assert found(imported(recorded), settings(recorded | change)) == expected


def test_a_new_table_has_nothing_to_differ_from():
    assert found(imported(None), settings(HOOKED)) == []


def test_an_older_dbt_ol_tells_no_setting():
    assert found(imported(None), settings({"materialized": "table"}), by_dbt=True) == []
    assert found(imported(None), settings(MERGE), by_dbt=True) == ["uncompared"]


def test_a_setting_that_dbt_ol_does_not_report_is_a_doubt():
    told = imported(None, materialized="incremental", incremental={"strategy": "merge", "unique_key": ["id", "day"]})
    assert found(told, settings(MERGE)) == []
    assert found(told, settings(MERGE | {"delete_condition": "true"})) == ["uncompared"]


@pytest.mark.parametrize("setting", ["on-run-end", "data_type of id", "variable days"])
def test_what_only_an_import_records_is_a_doubt_until_then(setting):
    table = {"materialized": "table", setting: "x"}
    assert found(imported(None, materialized="table"), settings(table)) == ["uncompared"]
    assert found(imported(table), settings(table)) == []


@pytest.mark.parametrize("told", [{}, {"materialized": "seed"}], ids=["default", "structured"])
@pytest.mark.parametrize(("since", "expected"), [(4, []), (6, ["uncompared"]), (None, ["uncompared"])])
def test_a_seed_that_was_never_imported_must_be_older_than_the_last_run(told, since, expected):
    seed = settings_of({"materialized": "seed", UNCHANGED_SINCE: since}, "0f" * 32)
    assert found(imported(None, **told), seed, last_run=5) == expected


@pytest.mark.parametrize(("since", "expected"), [(4, []), (6, ["uncompared"])])
@pytest.mark.parametrize(
    ("name", "age"), [("on-run-start", "hooks unchanged since"), ("data_type of id", UNCHANGED_SINCE)]
)
def test_a_project_hook_or_a_contract_must_be_so_too(name, age, since, expected):
    table = settings({"materialized": "table", name: "x", age: since})
    assert found(imported(None, materialized="table"), table, last_run=5) == expected


def test_the_view_of_a_latest_version_needs_an_import():
    view = settings({"materialized": "view", LATEST_VIEW: True})
    assert found(imported(None), view) == ["uncompared"]
    assert found(imported({"materialized": "table"}), view) == []


def test_what_an_earlier_release_imported_is_no_change():
    stored = {
        "materialized": "snapshot",
        "strategy": "check",
        "check_cols": "a, b",
        "hard_deletes": "ignore",
        "pre-hook": "",
    }
    recorded = recorded_settings({"dbt_settings": Facet(json.dumps({"settings": stored}).encode())})
    assert found(recorded, settings(SNAPSHOT | {"hard_deletes": None})) == []


@pytest.mark.parametrize("mode", ["default", "structured"])
def test_dbt_ol_and_the_manifest_agree(tmp_path, mode):
    source = dbt.HELPDESK / "recorded"
    manifest = read_target(dbt.recorded_target(tmp_path, "manifest", source=source)).manifest
    outputs = (output for event in dbt.recorded(f"{mode}-catalog", source) for output in event.get("outputs") or ())
    sent = {output["name"]: output["facets"].get("dbt_model") for output in outputs}
    compared_names = set()
    for node in manifest.tables.values():
        if node.resource_type != "source" and (facet := sent.get(node.table)):
            recorded = recorded_settings({"dbt_model": Facet(json.dumps(facet).encode())})
            assert recorded.items() <= (dict.fromkeys(recorded, "") | settings(node.raw_config)).items()
            compared_names |= recorded.keys()
    assert compared_names >= {"materialized", "incremental_strategy", "unique_key", "batch_size"}


@pytest.mark.parametrize(
    ("ran", "now", "expected"),
    [
        ("/* dbt */ delete from s.t where test", {}, ["uncompared"]),
        ("insert into audit values (1)", {}, ["uncompared"]),
        ("grant select on s.t to bi", {}, ["uncompared"]),
        ("grant select on s.t to bi", {"grants": {"select": "bi"}}, []),
        ("delete from s.t where id in (select id from t__dbt_tmp1)", {}, []),
        ("merge into s.t using (select 1 as id) x on false when not matched then insert values (1)", {}, []),
    ],
)
def test_a_hook_that_ran_and_is_gone_is_a_doubt_without_an_import(ran, now, expected):
    verbs, table = frozenset(other_verbs([ran], "t", "postgres")), {"materialized": "table"}
    assert found(imported(None, **table), settings(table | now), other_verbs=verbs) == expected
    assert found(imported(table), settings(table | now), other_verbs=verbs) == []


@pytest.mark.parametrize("recording", ["structured-first", "structured-catalog"])
def test_a_real_hook_is_told_from_dbts_own_statements(recording):
    events = dbt.recorded(recording, dbt.HELPDESK / "recorded")
    steps = [(e["job"]["name"], sql["query"]) for e in events if (sql := e["job"]["facets"].get("sql"))]
    models = [(job.split(".")[2], text) for job, text in steps if job.startswith(("model.", "snapshot."))]
    assert len(models) > 50
    hooks = {(model, verb) for model, text in models for verb in other_verbs([text], model, "duckdb")}
    assert hooks == {("ticket_facts", "insert")}
