"""Where producers put the user, the ids by which people know a run, and links to its logs.

Each place is a run facet and the path of a member in it.
"""

Path = tuple[str, ...]
_DATABRICKS = ("environment-properties", "environment-properties")

USERS: tuple[Path, ...] = (
    ("spark_applicationDetails", "userName"),
    (*_DATABRICKS, "user"),
    ("hive_session", "username"),
    ("hive_lineage", "user"),
    ("starrocks_session", "user"),
    ("trino_query_context", "user"),
    ("upriver_query", "user"),
    ("airflow", "dagRun", "triggering_user_name"),
    ("airflow", "task", "owner"),
    ("airflowDagRun", "dag", "owner"),
)
MOUNTS: Path = (*_DATABRICKS, "mountPoints")
# A Spark execution repeats these ids of its application.
APPLICATION_IDS: tuple[tuple[str, Path], ...] = (
    ("Spark application", ("spark_applicationDetails", "applicationId")),
    ("Glue job run", ("spark_properties", "properties", "spark.glue.JOB_RUN_ID")),
    ("EMR job run", (*_DATABRICKS, "SERVERLESS_EMR_JOB_ID")),
    ("Dataproc job", ("gcp_dataproc", "jobId")),
    ("Dataproc job", ("gcp_dataproc", "jobUuid")),
    ("Dataproc batch", ("gcp_dataproc", "batchId")),
    ("Dataproc batch", ("gcp_dataproc", "batchUuid")),
    ("Dataproc session", ("gcp_dataproc", "sessionId")),
    ("Dataproc session", ("gcp_dataproc", "sessionUuid")),
    ("Spark application", ("gcp_dataproc", "appId")),
)
IDS: tuple[tuple[str, Path], ...] = (
    *APPLICATION_IDS,
    ("Spark job group", ("spark_jobDetails", "jobGroup")),
    ("Databricks job run", (*_DATABRICKS, "spark.databricks.job.runId")),
    ("Airflow run", ("airflow", "dagRun", "run_id")),
    ("Airflow run", ("airflowDagRun", "dagRun", "run_id")),
    ("Airflow run", ("gcp_composer_run", "dagRunId")),
    ("Airflow task instance", ("airflow", "taskInstance", "id")),
    ("dbt invocation", ("dbt_run", "invocation_id")),
    ("Flink job", ("flink_job", "jobId")),
    ("Trino query", ("trino_metadata", "query_id")),
    ("Hive query", ("hive_query", "queryId")),
    ("Hive session", ("hive_session", "sessionId")),
    ("query", ("externalQuery", "externalQueryId")),
)
LINKS: tuple[tuple[str, Path], ...] = (
    ("Spark UI", ("spark_applicationDetails", "uiWebUrl")),
    ("Spark UI through the proxy", ("spark_applicationDetails", "proxyUrl")),
    ("Spark history", ("spark_applicationDetails", "historyUrl")),
    ("Airflow log", ("airflow", "taskInstance", "log_url")),
)
