"""dbt projects that are imported, changed and checked. The verdicts are model-labelled."""

import json
import uuid

import pytest
from typer.testing import CliRunner

from collector.cli import app
from tests.support.cases.story import Story, facets
from tests.support.dbt_artifacts import (
    Project,
    after_batches,
    emptied,
    second_project,
    with_macro,
    with_metric,
    with_versions,
)

pytestmark = pytest.mark.slow

SAFE, BREAKS, CHANGES, UNKNOWN = {"safe"}, {"breaks"}, {"changes"}, {"unknown"}
NO_REVENUE = ", sum(net_eur) as revenue", ""


class Trial:
    """One test's warehouse. Each command comes a day after the last."""

    def __init__(self, collector, folder):
        self.collector, self.folder, self.day = collector, folder, 1
        self.namespace = f"postgres://d{uuid.uuid4().hex[:12]}:5432"

    def _run(self, project, *words):
        self.day += 1
        project.write(target := self.folder / str(self.day) / "target", self.day)
        line = [*words, str(target), "--namespace", self.namespace, "--url", self.collector.url]
        return CliRunner().invoke(app, line, catch_exceptions=False)

    def record(self, project):
        assert (done := self._run(project, "dbt", "import")).exit_code == 0, done.output

    def read_by_a_job(self, table, query):
        story, ends = Story(), ([(self.namespace, table)], [(self.namespace, "shop.crm.export")])
        story.run("r", "export", 1440 * self.day + 720, *ends, engine="AIRFLOW")
        for event in story.events:
            event["job"]["facets"].update(facets({"sql": {"query": f"INSERT INTO shop.crm.export {query}"}}))
        self.collector.send(story.events)

    def expect(self, project, verdicts, what):
        answer = json.loads(self._run(project, "check", "--json", "--dbt").stdout)
        assert answer["verdict"] in verdicts, (what, answer["doubts"], answer["changes"])


@pytest.fixture
def t(collector, tmp_path):
    return Trial(collector, tmp_path)


def another_setting(t, adapter: str, config: dict, **change) -> None:
    project = Project(adapter).configure("fct_orders", **config)
    t.record(project)
    t.expect(project, SAFE, "unchanged")
    t.expect(project.configure("fct_orders", **change), CHANGES, f"with {change}")


def test_the_plain_project(t):
    t.record((project := Project()).copy().ran())
    t.expect(
        project.copy().configure("fct_orders", tags=["daily"], grants={"select": ["clerks"]}, docs={"show": False}),
        SAFE,
        "other tags",
    )
    t.expect(project.edit("country_revenue", *NO_REVENUE), BREAKS, "a column of the dashboard dropped")


def test_a_metric_uses_its_column(t):
    t.record(project := with_metric(Project().without_exposures(), "country_revenue", "order_date", "revenue", {}))
    t.expect(project, SAFE, "unchanged")
    t.expect(project.edit("country_revenue", *NO_REVENUE), BREAKS, "the measure's column dropped")


def test_a_model_of_another_project_is_not_this_ones_to_compile(t):
    t.record(first := Project())
    t.record(second := second_project(first, "country_revenue", "country", mesh=True))
    t.expect(second, SAFE, "unchanged")


def test_a_second_project_leaves_the_firsts_exposures(t):
    t.record(first := Project())
    t.record(second_project(first, "country_revenue", "country"))
    t.expect(first.edit("country_revenue", *NO_REVENUE), BREAKS, "a column of the dashboard dropped")


def test_athena_overwrites_other_partitions(t):
    config = {"incremental_strategy": "insert_overwrite", "partitioned_by": ["order_date", "country"]}
    another_setting(t, "athena", config, partitioned_by=["country"])


def test_athena_deletes_on_merge(t):
    another_setting(
        t, "athena", {"incremental_strategy": "merge", "table_type": "iceberg"}, delete_condition="src.net_eur < 10"
    )


def test_bigquery_replaces_other_partitions(t):
    config = {"incremental_strategy": "insert_overwrite", "partition_by": {"field": "order_date", "data_type": "date"}}
    another_setting(
        t, "bigquery", config | {"partitions": ["current_date"]}, partitions=["current_date", "current_date - 1"]
    )


def test_databricks_deletes_what_the_source_lacks(t):
    another_setting(t, "databricks", {"incremental_strategy": "merge"}, not_matched_by_source_action="delete")


def test_the_view_of_the_latest_version_has_readers(t):
    t.record(project := with_versions(Project().without_exposures(), "country_revenue", 2))
    t.read_by_a_job("shop.analytics.country_revenue", "SELECT revenue FROM shop.analytics.country_revenue")
    t.expect(project.copy().edit("country_revenue.v1", *NO_REVENUE), SAFE, "a column of the old version dropped")
    t.expect(project.edit("country_revenue.v2", *NO_REVENUE), BREAKS, "a column of the latest version dropped")


def test_a_microbatch_model_is_not_changed_by_its_batch(t):
    config = {
        "materialized": "incremental",
        "incremental_strategy": "microbatch",
        "batch_size": "day",
        "begin": "2026-02-27",
    }
    project = Project().configure("fct_orders", event_time="order_date")
    project.configure("country_revenue", event_time="order_date", unique_key=["country", "order_date"], **config)
    t.record(after_batches(project, "country_revenue", "fct_orders", "order_date", " _dbt_et_filter_subq_fct_orders"))
    t.expect(project, SAFE, "unchanged")
    t.expect(
        project.edit("country_revenue", " group by", " where order_date >= '2026-02-01' group by"),
        CHANGES,
        "a filter of its own",
    )


def test_an_empty_run_is_not_the_projects_code(t):
    t.record((project := Project()).copy().ran())
    t.record(emptied(project, "run", "stg_orders", "stg_customers", "country_revenue"))
    t.expect(project, SAFE, "unchanged")


def test_another_latest_version_changes_the_view(t):
    old = Project().without_exposures()
    new = with_versions(old.copy(), "country_revenue", 2, "revenues").edit("country_revenue.v2", *NO_REVENUE)
    t.record(with_versions(old, "country_revenue", 1, "revenues").edit("country_revenue.v2", *NO_REVENUE))
    t.read_by_a_job("shop.analytics.revenues", "SELECT revenue FROM shop.analytics.revenues")
    t.expect(old, SAFE, "unchanged")
    t.expect(new, BREAKS, "a version without the column")


def test_a_project_that_ci_has_built_empty_is_judged_by_its_own_code(t):
    t.record(project := Project())
    models = [node["name"] for node in project.built() if node["resource_type"] == "model"]
    built = emptied(project, "build", *models)
    snapshot = f"snapshot.{project.name}.customers_snapshot"
    built.manifest["nodes"][snapshot] = project.manifest["nodes"][snapshot]
    t.expect(built, SAFE, "unchanged")


def test_a_macro_behind_a_hook_is_compared(t):
    project = Project().configure("fct_orders", **{"post-hook": [{"sql": "{{ tidy(this) }}"}]})
    t.record(with_macro(with_macro(project, "tidy", "{{ purge(7) }}"), "purge", "delete from x"))
    t.expect(with_macro(project.copy(), "other", "delete from y"), SAFE, "a macro that it does not call")
    t.expect(with_macro(project, "purge", "delete from x where y"), UNKNOWN, "one that it does")


def test_fusion_may_leave_old_sql_in_the_manifest(t):
    t.record(project := Project())
    project.manifest["metadata"]["dbt_version"] = "2.0.0-preview.210"
    t.expect(project, SAFE, "unchanged, without results")
    project.model("country_revenue")["raw_code"] += " having false"
    t.expect(project, UNKNOWN, "edited, and nothing shows that it was compiled")
    results = project.ran("compile").results
    results["results"] = [each for each in results["results"] if "country_revenue" not in each["unique_id"]]
    t.expect(project, UNKNOWN, "edited, and not selected")


def test_a_semantic_model_uses_only_its_columns(t):
    project = Project().without_exposures()
    t.record(with_metric(project, "customer_ltv", "1", "ltv * 2", {"land": "upper(country)"}))
    t.expect(project.copy().edit("customer_ltv", "c.country", "c.country as nation"), BREAKS, "a dimension's column")
    t.expect(project.copy().edit("customer_ltv", "phone_md5", "phone_hash"), SAFE, "another column")


def test_a_packages_model_that_goes_is_dropped(t):
    project = Project()
    node = project.manifest["nodes"].pop(f"model.{project.name}.country_revenue")
    without, key = project.copy(), "model.a_package.country_revenue"
    project.manifest["nodes"][key] = node | {"unique_id": key, "package_name": "a_package"}
    for exposure in project.manifest["exposures"].values():
        exposure["depends_on"]["nodes"].append(key)
    t.record(project)
    t.expect(without, BREAKS, "the package removed")
