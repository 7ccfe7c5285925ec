"""Each producer's quirks. The rules ask this table and name no producer, so a new one is an entry here."""

import re

from model.dbt import runs as dbt
from model.events.reported import ReportedRun
from model.producers.quirks import Quirks

# Airflow numbers the statements of a task, and the same number is another statement in each mapped instance.
_NUMBERED_STATEMENT = re.compile(r"\.query\.\d+$")


def _notebook(run: ReportedRun) -> object:
    return run.told("environment-properties", "environment-properties", "spark.databricks.notebook.path")


def _map_index(run: ReportedRun) -> object:
    index = run.told("airflow", "taskInstance", "map_index")
    return None if index is None or str(index) == "-1" else str(index)


def _is_numbered_statement(run: ReportedRun) -> bool:
    return bool(run.job and _NUMBERED_STATEMENT.search(run.job.name))


_ONE_RUN_PER_QUERY = Quirks(made_up_name=lambda run: True)
_FOLDED_QUERIES = _ONE_RUN_PER_QUERY._replace(omits_changed_tables=False, masked_sql=True)
ORDINARY = Quirks(made_up_name=_is_numbered_statement)
# By `integration`, as the `jobType` facet gives it.
QUIRKS = {
    "AIRFLOW": ORDINARY._replace(variant=_map_index, restarts=True),
    "DBT": Quirks(
        mode=dbt.write_mode, code=dbt.node_id, lacks_code=dbt.lacks_code, omits_changed_tables=False, reads_count=False
    ),
    "HISTORY": _FOLDED_QUERIES,
    "PG_STAT_STATEMENTS": _FOLDED_QUERIES,
    "HIVE": _ONE_RUN_PER_QUERY,
    "SPARK": Quirks(
        mode=lambda run, usage: "append" if run.kind == "run" else None, variant=_notebook, partial_sql=True
    ),
    "STARROCKS": _ONE_RUN_PER_QUERY,
    "TRINO": _ONE_RUN_PER_QUERY._replace(exact_lineage=True, lists_all_columns_read=True),
}
# For versions that send no `jobType`: a part of the event's `producer`.
SIGNATURES = {
    "integration/spark": "SPARK",
    "apache/airflow": "AIRFLOW",
    "integration/airflow": "AIRFLOW",
    "integration/dbt": "DBT",
    "integration/hive": "HIVE",
    "trino-openlineage": "TRINO",
}
