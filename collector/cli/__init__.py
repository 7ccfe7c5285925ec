"""The command line."""

import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from collector.cli import (
    admin,
    check,
    dbt,
    doctor,
    edits,
    graph_diff,
    history,
    impact,
    lineage,
    lists,
    mcp,
    runs,
    scan,
    serve,
    spark,
    sql,
    superset,
    tokens,
    transfer,
)
from collector.cli.client import around_a_command
from collector.cli.terminal import note
from model.errors import UpriverError
from model.output.status import RebuildingError

app = typer.Typer(
    name="upriver",
    help="An OpenLineage collector that keeps run-aware, column-level lineage in Neo4j.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"upriver {version('upriver')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    context.with_resource(around_a_command())


app.command()(serve.serve)
app.command("import")(transfer.import_files)
for command in (
    transfer.export,
    *(scan.scan, history.history),
    mcp.mcp,
    spark.spark_settings,
    *(lineage.upstream, lineage.downstream, graph_diff.changes, impact.impact, check.check, sql.sql),
    *(runs.run, runs.diff, runs.taint, runs.sources),
    *(lists.search, lists.runs, lists.events, lists.versions, lists.partitions, lists.report),
    *(admin.rebuild, admin.prune, admin.backup, admin.restore, admin.fetch, doctor.doctor),
):
    app.command()(command)
app.add_typer(dbt.app, name="dbt")
app.add_typer(superset.app, name="superset")
app.add_typer(edits.app, name="edit")
app.add_typer(tokens.app, name="token")


def main() -> None:
    # Names may hold any letter, and what is redirected to a file must not depend on the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UpriverError as error:
        note(f"upriver: {error}")
        # 4 is how a gate says that it cannot tell.
        sys.exit(4 if isinstance(error, RebuildingError) else 1)
    except OSError as error:
        note(f"upriver: {error.filename}: {error.strerror}" if error.filename else f"upriver: {error}")
        sys.exit(1)
