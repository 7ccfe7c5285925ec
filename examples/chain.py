"""One chain across five tools, reported with the official Python client as each of them would report it.

An Airflow task starts a Spark job, which writes a Kafka topic. Flink copies the topic into Postgres, where dbt builds
and tests a model that a dashboard shows. These events are made up; on the last of four days the model comes out short
and fails its test.

    python examples/chain.py http://127.0.0.1:5000
"""

import sys
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from openlineage.client import OpenLineageClient
from openlineage.client import facet_v2 as facets
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import column_lineage_dataset as columns

PRODUCER = "urn:upriver:example"
LAST_DAY = datetime(2026, 12, 25, 14, 10, tzinfo=UTC)
VALUE = ("file", "/lake/warehouse/shop.db/customer_value")
TOPIC = ("kafka://broker:9092", "spend")
RAW = ("postgres://crm:5432", "crm.raw.spend")
MODEL = ("postgres://crm:5432", "crm.marts.best_customers")
ARCHIVE = ("postgres://crm:5432", "crm.marts.favourites_2025")
FIELDS = ["customer_id", "email_hash", "revenue"]
MODEL_SQL = """select
    customer_id,
    email_hash as contact,
    round(revenue, 2) as lifetime_value
from "crm"."raw"."spend"
"""
DASHBOARD = {
    "unique_id": "exposure.crm.loyalty_dashboard",
    "name": "loyalty_dashboard",
    "type": "dashboard",
    "url": "https://bi.example.com/loyalty",
    "owner": {"name": "team:marketing"},
}


def schema(*names):
    fields = [facets.schema_dataset.SchemaDatasetFacetFields(name) for name in names]
    return {"schema": facets.schema_dataset.SchemaDatasetFacet(fields)}


def lineage(source, mapping, *, typed):
    """Spark says how each value is made; dbt only says from what."""
    how = [columns.Transformation("DIRECT", "IDENTITY", masking=False)] if typed else None
    fields = {target: columns.Fields([columns.InputField(*source, field, how)]) for target, field in mapping.items()}
    return {"columnLineage": columns.ColumnLineageDatasetFacet(fields)}


def owned_by(team):
    return {"ownership": facets.ownership_job.OwnershipJobFacet([facets.ownership_job.Owner(team)])}


def rows(count):
    return {"outputStatistics": facets.output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet(count)}


def job(namespace, name, integration, kind, processing="BATCH", **more):
    job_type = facets.job_type_job.JobTypeJobFacet(processingType=processing, integration=integration, jobType=kind)
    return Job(namespace, name, {"jobType": job_type, **more})


def run_id(job, day):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{job.name} {day}"))


def run(job, day, start, end, parent=None, inputs=(), outputs=()) -> Iterator[RunEvent]:
    """`start` and `end` are seconds into the day's work. A run without an end is still going."""
    above = {}
    if parent:
        link = facets.parent_run
        above["parent"] = link.ParentRunFacet(link.Run(run_id(parent, day)), link.Job(parent.namespace, parent.name))
    for state, second in ((RunState.START, start), (RunState.COMPLETE, end)):
        if second is not None:
            yield RunEvent(
                eventType=state,
                eventTime=(day + timedelta(seconds=second)).isoformat(),
                producer=PRODUCER,
                run=Run(run_id(job, day), above),
                job=job,
                inputs=list(inputs),
                outputs=list(outputs),
            )


def publish(day) -> Iterator[RunEvent]:
    dag = job("airflow", "crm_sync", "AIRFLOW", "DAG")
    task = job("airflow", "crm_sync.publish", "AIRFLOW", "TASK")
    application = job("shop", "shop_publish", "SPARK", "APPLICATION", "NONE")
    execution = job("shop", "shop_publish.save_into_data_source_command", "SPARK", "SQL_JOB", **owned_by("team:data"))
    topic = OutputDataset(
        *TOPIC, facets=schema(*FIELDS) | lineage(VALUE, {f: f for f in FIELDS}, typed=True), outputFacets=rows(2)
    )
    yield from run(dag, day, 0, 60)
    yield from run(task, day, 2, 58, dag)
    yield from run(application, day, 10, 55, task)
    yield from run(execution, day, 20, 50, application, [InputDataset(*VALUE)], [topic])


def stream(day) -> Iterator[RunEvent]:
    """Flink sends no column lineage, but its SQL tells."""
    sql = facets.sql_job.SQLJobFacet("INSERT INTO raw.spend SELECT * FROM default_catalog.default_database.spend")
    copy = job("flink", "copy_to_postgres", "FLINK", "JOB", "STREAMING", sql=sql)
    yield from run(
        copy,
        day,
        -60,
        None,
        None,
        [InputDataset(*TOPIC, facets=schema(*FIELDS))],
        [OutputDataset(*RAW, facets=schema(*FIELDS))],
    )


def quality(table, count, *, passes):
    assertions, metrics = facets.data_quality_assertions_dataset, facets.data_quality_metrics_input_dataset
    test = assertions.Assertion("not_null", passes, "lifetime_value", name=f"not_null_{table}_lifetime_value")
    nulls = {"lifetime_value": metrics.ColumnMetrics(nullCount=0 if passes else 12)}
    return {
        "dataQualityAssertions": assertions.DataQualityAssertionsDatasetFacet([test]),
        "dataQualityMetrics": metrics.DataQualityMetricsInputDatasetFacet(nulls, rowCount=count),
    }


def model(day, name, dataset, count, *, passes=True) -> Iterator[RunEvent]:
    project = job("dbt", "dbt-build-crm", "DBT", "JOB")
    sql = facets.sql_job.SQLJobFacet(MODEL_SQL, dialect="postgres")
    build = job("dbt", name, "DBT", "MODEL", sql=sql, **owned_by("team:marketing"))
    mapping = {"customer_id": "customer_id", "contact": "email_hash", "lifetime_value": "revenue"}
    described = schema(*mapping) | lineage(RAW, mapping, typed=False)
    if dataset == MODEL:
        described["schema"].fields[-1].description = "All that the customer has spent, in euros."
        base = {"_producer": PRODUCER, "_schemaURL": PRODUCER}
        described["dbt_exposures"] = base | {"exposures": [DASHBOARD]}
        described["documentation"] = facets.documentation_dataset.DocumentationDatasetFacet(
            "What each customer has spent, for the loyalty programme."
        )
    table = OutputDataset(*dataset, facets=described, outputFacets=rows(count))
    tested = InputDataset(*dataset, inputFacets=quality(name.removeprefix("crm."), count, passes=passes))
    yield from run(project, day, 120, 150)
    yield from run(build, day, 125, 135, project, [InputDataset(*RAW)], [table])
    yield from run(job("dbt", f"{name}.test", "DBT", "TEST"), day, 140, 145, project, [tested])


def events() -> Iterator[RunEvent]:
    days = [LAST_DAY - timedelta(days=ago) for ago in (3, 2, 1, 0)]
    yield from model(LAST_DAY - timedelta(days=350), "crm.favourites_2025", ARCHIVE, 900)
    yield from stream(days[0])
    for day, count in zip(days, (1010, 1020, 1015, 140), strict=True):
        yield from publish(day)
        yield from model(day, "crm.best_customers", MODEL, count, passes=day != LAST_DAY)


if __name__ == "__main__":
    client = OpenLineageClient(config={"transport": {"type": "http", "url": sys.argv[1]}})
    for event in events():
        client.emit(event)
