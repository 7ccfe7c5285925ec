"""Runs versions of a project on data, all in one Spark, and prints the rows that each leaves in the used tables.

Its one argument is a JSON file. The jobs' Hive metastore gives way to Spark's own catalog, which starts sooner.
"""

import importlib
import json
import os
import runpy
import shutil
import sys
from pathlib import Path

from pyspark import cloudpickle
from pyspark.sql import SparkSession

LAKE = Path(os.environ["LAKE"])
SparkSession.Builder.enableHiveSupport = lambda builder: builder
SparkSession.stop = lambda _: None
spark = SparkSession.builder.config("spark.sql.adaptive.enabled", "false").getOrCreate()


def run(folder, commands):
    for command in commands:
        script, *arguments = command.split()
        sys.argv, sys.path[0] = [script, *arguments], folder
        sys.modules.pop("common", None)
        if Path(folder, "common.py").exists():  # Spark's workers could not import it.
            cloudpickle.register_pickle_by_value(importlib.import_module("common"))
        spark.conf.unset("spark.sql.sources.partitionOverwriteMode")
        runpy.run_path(f"{folder}/{script}", run_name="__main__")
        spark.catalog.clearCache()


def rows(used, renamed):
    """Read with Arrow, which costs no Spark job."""
    import pyarrow.dataset

    found = {}
    for place, columns in used.items():
        files = pyarrow.dataset.dataset(LAKE / place, partitioning="hive")
        schema = pyarrow.unify_schemas([files.schema, *(each.physical_schema for each in files.get_fragments())])
        table = pyarrow.dataset.dataset(LAKE / place, schema, partitioning="hive").to_table().to_pylist()
        values = ([row.get(name, row.get(renamed.get(name), "missing")) for name in columns.split()] for row in table)
        found[place] = sorted(
            str([round(each, 6) if isinstance(each, float) else each for each in row]) for row in values
        )
    return found


def trial(project, version):
    try:
        run(version["folder"], version["commands"])
        return rows(project["used"], version["renamed"])
    except Exception as error:
        return {"failed": str(error)[:200]}


results = {}
for project in json.loads(Path(sys.argv[1]).read_text()):
    shutil.rmtree(LAKE, ignore_errors=True)
    run(project["base"], project["history"])
    shutil.copytree(LAKE, kept := LAKE.with_name(f"{project['name']}-lake"))
    before = rows(project["used"], {})
    for version in project["versions"]:
        after = trial(project, version)
        results[version["name"]] = [place for place in after if after[place] != before.get(place)]
        # The catalog must have the base's columns again.
        if any("saveAsTable" in Path(project["base"], each.split()[0]).read_text() for each in version["commands"]):
            run(project["base"], version["commands"])
        shutil.rmtree(LAKE)
        shutil.copytree(kept, LAKE)
        for database in spark.catalog.listDatabases():
            for table in spark.sql(f"SHOW TABLES IN {database.name}").where("NOT isTemporary").collect():
                spark.catalog.refreshTable(f"{database.name}.{table.tableName}")
print(json.dumps(results))
