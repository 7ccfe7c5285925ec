"""`upriver spark-settings`."""

from typing import Annotated

import typer

from collector.cli.client import DEFAULT_URL, Url
from collector.config import spark_settings as settings


def spark_settings(
    with_token: Annotated[bool, typer.Option("--with-token", help="Add the lines that an ingest token needs.")] = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Print the settings that make Spark report to a collector, as a file for `spark-submit --properties-file`.

    Given such a file, Spark does not read `spark-defaults.conf`.
    """
    print("# Spark 3 takes openlineage-spark_2.12.")
    print(*settings.as_properties(settings.spark_settings(url.rstrip("/"), with_token=with_token)), sep="\n")
