"""`jvm` keeps a local Spark until its input ends. `script` runs one script on that Spark."""

from __future__ import annotations

import os
import sys
from typing import NoReturn

from upriver_spark.dry_run import kernel
from upriver_spark.dry_run.run import Pipe

# Nothing is ever computed, so Spark only has to start quickly and analyse.
SETTINGS = {
    "spark.master": "local[1]",
    "spark.app.name": "upriver-dry-run",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.runSQLOnFiles": "false",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.debug.maxToStringFields": "1000000",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


def keep_jvm(pipe: Pipe) -> NoReturn:
    try:
        import pyspark
        from pyspark.java_gateway import launch_gateway
    except ImportError as error:
        pipe.send(missing=str(error))
        sys.exit(1)
    kernel.write_only_in(os.getcwd())
    settings = pyspark.SparkConf(loadDefaults=False).setAll(list(SETTINGS.items()))
    gateway = launch_gateway(settings)  # type: ignore[no-untyped-call]
    gateway.jvm.org.apache.spark.SparkContext.getOrCreate().setLogLevel("OFF")
    way_in = gateway.gateway_parameters
    pipe.send(version=pyspark.__version__, port=way_in.port, secret=way_in.auth_token)
    pipe.wait_for_end()
    gateway.proc.kill()
    os._exit(0)


def main() -> NoReturn:
    pipe = Pipe()
    if sys.argv[1] == "jvm":
        keep_jvm(pipe)
    from upriver_spark.dry_run.script import run_script

    run_script(pipe)


if __name__ == "__main__":
    main()
