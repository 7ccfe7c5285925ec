"""What a manifest says beyond a model's SQL."""

import os
import time
from types import SimpleNamespace

import pytest

from collector.cli.dbt import read_target
from model.dbt.compiled import recorded_sql, without_filters
from model.dbt.exposures import exposures_by_table
from model.dbt.proposal import proposal_of
from model.dbt.settings import Builds, differences, settings_of
from model.events.reported import Usage
from tests.support.dbt_artifacts import Project, with_macro, with_metric, with_versions

ORDERS = "shop.analytics.fct_orders"
DAYS = "'2026-02-27 00:00:00+00:00'", "'2026-02-28 00:00:00+00:00'"
BATCHES = {"incremental_strategy": "microbatch", "event_time": "order_date", "begin": "2026-02-27"}


@pytest.fixture
def read(tmp_path_factory):
    def manifest_of(project):
        project.write(target := tmp_path_factory.mktemp("project") / "target", 1)
        return read_target(target).manifest

    return manifest_of


@pytest.fixture
def differs(read):
    def settings(project):
        proposal = proposal_of(read(project), {})
        return settings_of(proposal["configs"][ORDERS], proposal["checksums"].get(ORDERS))

    return lambda old, new: any(differences(settings(old) | {"*": ""}, settings(new), Builds(), has_header=True))


@pytest.mark.parametrize(
    ("wrapped", "flag"),
    [
        ('(select * from "a"."b c" where false limit 0)', "is_empty"),
        ('(select top 0 * from "a"."b c" where 1=0)', "is_empty"),
        ('(select * from "a"."b c" where at >= {} and at < {})', "is_sliced"),
        ('(select * from "a"."b c" where cast(at as timestamp) >= {} and cast(at as timestamp) < {})', "is_sliced"),
        ('(select * from "a"."b c" where "At" >= to_timestamp_tz({}) and "At" < to_timestamp_tz({}))', "is_sliced"),
    ],
)
def test_a_filter_goes_only_if_dbt_is_known_to_have_added_it(wrapped, flag):
    sql = f"select x from {wrapped.format(*DAYS)} t"
    assert without_filters(sql) == sql
    assert without_filters(sql, **{flag: True}) == 'select x from "a"."b c" t'


def test_dbts_aliases_prove_its_filters():
    empty = "(select * from a.b where false limit 0) _dbt_limit_subq_b"
    both = f"(select * from {empty} where at >= {DAYS[0]} and at < {DAYS[1]}) _dbt_et_filter_subq_b"
    assert without_filters(f"select x from {both} where y") == "select x from a.b where y"


def test_dbt_ol_ran_with_empty_if_every_input_is_emptied():
    run = SimpleNamespace(inputs=dict.fromkeys("ab"), outputs={"c": Usage()})
    a, b = (f"(select * from s.{table} where false limit 0)" for table in "ab")
    assert recorded_sql(f"select x from {a} a, {b} b", run) == "select x from s.a a, s.b b"
    assert recorded_sql(sql := f"select x from {a} a, s.b", run) == sql


def test_only_the_macros_that_build_a_model_count(differs):
    project = with_macro(Project(), "materialization_incremental_default", "{{ get_merge_sql() }}", "dbt")
    assert not differs(project, with_macro(project.copy(), "materialization_incremental_default", "upgraded", "dbt"))
    assert not differs(project, with_macro(project.copy(), "default__get_merge_sql", "unused", "a_package"))
    assert not differs(project, with_macro(project.copy(), "materialization_table_default", "of other models"))
    assert differs(project, with_macro(project.copy(), "postgres__get_merge_sql", "delete"))


def test_a_materialization_of_the_projects_own_may_read_meta(differs):
    project = Project().configure("fct_orders", materialized="ours")
    with_macro(project, "materialization_ours_default", "{{ config.meta_get('days') }}", "a_package")
    assert differs(project, project.copy().configure("fct_orders", meta={"days": 3}))
    assert differs(project, with_macro(project.copy(), "materialization_ours_default", "other", "a_package"))


def test_a_function_counts_through_an_ephemeral_model(differs):
    def with_body(project, body):
        function = {"unique_id": "function.p.net", "resource_type": "function", "name": "net", "raw_code": body}
        project.manifest["functions"] = {"function.p.net": function}
        return project

    (project := Project()).model("int_order_values")["depends_on"]["nodes"].append("function.p.net")
    assert not differs(with_body(project, "x * 2"), with_body(project.copy(), "x  * 2 {# doubled #}"))
    assert differs(project, with_body(project.copy(), "x * 3"))


def test_a_hook_of_the_whole_project_counts(differs):
    hook = {"unique_id": "operation.p.1", "resource_type": "operation", "name": "1", "tags": ["on-run-end"]}
    project, hooked = Project(), Project()
    hooked.manifest["nodes"]["operation.p.1"] = hook = hook | {"package_name": hooked.name, "raw_code": "analyze x"}
    assert not differs(project, hooked)
    hook["raw_code"] = "truncate x"
    assert differs(project, hooked)


def test_a_variable_counts_if_a_hook_reads_it(differs):
    def with_variables(text):
        project = Project().configure("fct_orders", **{"post-hook": "delete from x where age > {{ var('days', 9) }}"})
        project.files["../dbt_project.yml"] = f"name: shop\r\nvars: {text}\r\n"
        return project

    assert not differs(with_variables("{days: 7}"), with_variables("{days: 7, other: 1}"))
    assert differs(with_variables("{days: 7}"), with_variables("{days: 7, shop: {days: 8}}"))
    assert differs(with_variables("{days: 7}"), with_variables(""))
    assert differs(with_variables("{days: 7}"), with_variables("{days: 7}").ran("compile", vars={"days": 8}))
    assert not differs(with_variables("{days: 7}"), with_variables("").ran("compile", vars={"days": 7, "other": 1}))


def test_batches_depend_on_their_inputs_time_and_not_on_the_clock(differs):
    project = Project().configure("fct_orders", **BATCHES).configure("stg_orders", event_time="ordered_at")
    assert differs(project, project.copy().configure("stg_orders", event_time="paid_at"))
    assert differs(project, project.copy().configure("fct_orders", begin="2026-02-28"))
    project.model("fct_orders")["raw_code"] += "{{ config(begin=modules.datetime.date.today()) }}"
    assert not differs(project, project.copy().configure("fct_orders", begin="2026-02-28"))


def test_a_contract_casts_its_columns(differs):
    project = Project().configure("fct_orders", contract={"enforced": True})
    project.model("fct_orders")["columns"]["order_id"]["data_type"] = "bigint"
    (changed := project.copy()).model("fct_orders")["columns"]["new"] = {"name": "new", "data_type": "text"}
    assert not differs(project, changed)
    changed.model("fct_orders")["columns"]["order_id"]["data_type"] = "smallint"
    assert differs(project, changed)


def test_an_incremental_filter_that_was_not_compiled_is_compared_as_it_is_written(differs):
    node = (changed := (project := Project()).copy()).model("fct_orders")
    node["compiled_code"] = node["compiled_code"].partition(" where order_date >=")[0]
    assert not differs(project, changed)
    node["raw_code"] = node["raw_code"].replace(">=", ">")
    assert differs(project, changed)


def test_a_large_seed_is_compared_by_its_file(read):
    def checksum(content):
        seed = {"unique_id": "seed.p.s", "resource_type": "seed", "name": "s", "original_file_path": "seeds/s.csv"}
        project = Project()
        project.manifest["nodes"]["seed.p.s"] = seed | {"checksum": {"name": "path", "checksum": "seeds/s.csv"}}
        project.files |= {"../seeds/s.csv": content} if content else {}
        return settings_of({}, read(project).nodes["seed.p.s"].seed_checksum)

    assert not any(differences(checksum("a\n1\n"), checksum("a\r\n1\r\n"), Builds(), has_header=True))
    assert differences(checksum("a\n1\n"), checksum("a\n2\n"), Builds(), has_header=True).rows
    assert differences(checksum(None), checksum(None), Builds(), has_header=True).doubts


def test_a_seed_is_as_old_as_its_file(tmp_path):
    seed = {"unique_id": "seed.p.s", "resource_type": "seed", "name": "s", "original_file_path": "seeds/s.csv"}
    project = Project()
    project.manifest["nodes"]["seed.p.s"] = seed | {"checksum": {"checksum": "0f" * 32}, "created_at": 9e9}
    project.files["../seeds/s.csv"] = "a\n1\n"
    project.write(tmp_path / "target", 1)
    os.utime(tmp_path / "seeds/s.csv", (5, 5))  # As `cp -p` does.
    since = proposal_of(read_target(tmp_path / "target").manifest, {})["configs"]["s"]["unchanged since"]
    assert int(since) / 1e6 == pytest.approx(time.time(), abs=600)


@pytest.mark.parametrize(
    ("default", "values", "doubts"),
    [("", ("7", "7"), 0), ("", ("7", "1"), 1), ("", ("", ""), 1), (", 7", ("", ""), 0), (", 7", ("", "1"), 1)],
)
def test_a_hooks_environment_variable_is_compared(tmp_path, monkeypatch, default, values, doubts):
    hook = f"delete from x where age > {{{{ env_var('KEPT_DAYS'{default}) }}}}"
    Project().configure("fct_orders", **{"post-hook": [{"sql": hook}]}).write(tmp_path / "target", 1)

    def settings(value):
        monkeypatch.setenv("KEPT_DAYS", value)
        configs = proposal_of(read_target(tmp_path / "target").manifest, {})["configs"]
        return settings_of(configs["shop.analytics.fct_orders"], None)

    assert len(differences(*map(settings, values), Builds(), has_header=True).doubts) == doubts


def test_not_even_a_hash_of_a_hooks_password_is_kept(tmp_path, monkeypatch):
    hook = "call push('{{ env_var('SFTP_PASSWORD') }}')"
    Project().configure("fct_orders", **{"post-hook": [{"sql": hook}]}).write(tmp_path / "target", 1)

    def configs(value):
        monkeypatch.setenv("SFTP_PASSWORD", value)
        return proposal_of(read_target(tmp_path / "target").manifest, {})["configs"]

    assert configs("one") == configs("another")


def uses(manifest):
    found = exposures_by_table(manifest).items()
    return {(e["type"], table.rpartition(".")[2]): e.get("columns") for table, entries in found for e in entries}


def test_the_semantic_layer_uses_the_columns_of_its_expressions(read):
    dimensions = {"land": "case when country = 'x' then 1 end", "contact_email": None}
    project = with_metric(Project().without_exposures(), "customer_ltv", "since", "ltv - safe_ltv", dimensions)
    [metric] = project.manifest["metrics"].values()
    metric["filter"] = {"where_filters": [{"where_sql_template": "{{ Dimension('entry__land') }} = n_orders"}]}
    assert uses(read(project)) == {
        ("semantic_model", "customer_ltv"): ["contact_email", "country", "ltv", "safe_ltv", "since"],
        ("metric", "customer_ltv"): ["country", "ltv", "n_orders", "safe_ltv", "since"],
    }


def test_an_expression_that_is_not_understood_uses_every_column(read):
    project = with_metric(Project().without_exposures(), "customer_ltv", "since", "((", {})
    assert uses(read(project)) == {("semantic_model", "customer_ltv"): None, ("metric", "customer_ltv"): None}


@pytest.mark.parametrize(
    ("hook", "tables"),
    [
        ("delete from {{ this }} where id in (select id from {{ ref('stg_customers') }})", ["stg_customers"]),
        ("delete from {{ this }} using {{ source('raw', 'customers') }} c where c.gone", ["customers"]),
        ('insert into audit.log select count(*) from "shop"."analytics"."stg_orders"', ["stg_orders"]),
        ("insert into audit.copy select email from {{ this }}", ["fct_orders"]),
        ("delete from {{ this }} where id < (select max(id) from {{ this }})", []),
    ],
)
def test_a_hook_uses_the_tables_that_it_reads(read, hook, tables):
    project = Project().without_exposures().configure("fct_orders", **{"post-hook": [{"sql": hook}]})
    assert uses(read(project)) == {("hook", table): None for table in tables}


@pytest.mark.parametrize(
    ("version", "enabled", "exists"), [("1.11.0", None, False), ("2.0.0", None, True), ("2.0.0", False, False)]
)
def test_the_view_of_the_latest_version_is_fusions_default(read, version, enabled, exists):
    project = with_versions(Project(), "country_revenue", 2)
    project.configure("country_revenue.v2", latest_version_pointer={"enabled": enabled})
    project.manifest["metadata"]["dbt_version"] = version
    assert ("shop.analytics.country_revenue" in [node.table for node in read(project).tables.values()]) == exists


def test_a_view_that_a_macro_names_has_unknown_readers(read):
    project = with_versions(Project().without_exposures(), "country_revenue", 2)
    assert uses(read(project)) == {}
    with_macro(project, "generate_latest_version_pointer_alias", "{{ node.name }}_latest")
    assert uses(read(project)) == {(None, "country_revenue"): None}
