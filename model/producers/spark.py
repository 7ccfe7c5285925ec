"""What Spark's listener leaves out unless it is asked, and what it says only in a job's name."""

import re
from collections.abc import Mapping

from model.events.facets import Facet, Facets
from model.events.reported import ReportedRun

OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
NAMED_DYNAMIC = re.compile(r"\.\w*(?:overwrite_partitions_dynamic|dynamic_partition_overwrite)")
# Without it, the listener hides most of `collect`, `count` and `toPandas`.
DRIVER_SETTING = "spark.openlineage.filter.allowedSparkNodes"
# The listener sends no event for a plan that ends in one of these, unless the setting names it.
DRIVER_NODES = tuple(
    f"org.apache.spark.sql.catalyst.plans.logical.{node}" for node in ("Project", "Aggregate", "Repartition")
)


def shows_driver_reads(run: ReportedRun) -> bool | None:
    """None if its events do not hold the setting."""
    allowed = _setting(run.facets, DRIVER_SETTING)
    return set(DRIVER_NODES) <= set(re.findall(r"[\w.]+", str(allowed))) if allowed else None


def is_named_dynamic(run: ReportedRun) -> bool:
    """Whether it is a dynamic overwrite of an Iceberg or a Delta table."""
    return bool(run.job and NAMED_DYNAMIC.search(run.job.name))


def overwrite_mode_in(facets: Facets) -> tuple[str, ...]:
    """The session's, when the listener got round to one event. By then the job may have set another."""
    return (str(mode),) if (mode := _setting(facets.by_name, OVERWRITE_MODE)) else ()


def _setting(run_facets: Mapping[str, Facet], name: str) -> object:
    facet = run_facets.get("spark_properties")
    return facet.at("properties", name) if facet and name.encode() in facet.raw else None
