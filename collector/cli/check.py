"""`upriver check`."""

import csv
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from collector.cli.client import DEFAULT_URL, Client, Environment, Json, Secret, Url, print_raw
from collector.cli.dbt import read_target, seed_file
from collector.cli.dry_run import dry_runs
from collector.cli.lineage import Depth, mention_limits
from collector.cli.sql import Database, Dialect, Namespace, read_script
from collector.cli.terminal import safe, say
from collector.ingest.files import Unreadable, read_entries
from model.check.markdown import HEADLINES, as_markdown, facts, fine_print, harm_to_exposures, what_happens
from model.dbt.artifacts import Node
from model.dbt.proposal import proposal_of
from model.errors import InvalidError
from model.events.event import decode
from model.output.check import Check, CheckDoubt, CheckedChange
from model.output.formats import as_text

# Apart from 1 for an error and 2 for a mistyped command.
AFFECTED, UNKNOWN = 3, 4
_STYLES = {"safe": "green", "changes": "yellow", "breaks": "red", "unknown": "magenta"}


def check(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Changed SQL, judged together; - is standard input.", allow_dash=True)
    ] = None,
    dbt: Annotated[Path | None, typer.Option(help="The target folder of a compiled dbt project.")] = None,
    spark: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'SCRIPT ARGS'", help="A PySpark script to run dry, with its arguments. Repeat it in order."
        ),
    ] = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="The git commit that --spark compares with.")] = None,
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="The Python of the jobs, which has PySpark.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=1, max=86_400, help="The seconds that one script's dry run may take.")
    ] = 120,
    events: Annotated[
        Path | None, typer.Option(help="The events of a trial run of the change: a file or a folder.")
    ] = None,
    base_events: Annotated[Path | None, typer.Option(help="The events of a trial run without the change.")] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="A part of the trials' dataset names, and what production has for it."),
    ] = None,
    target: Annotated[str | None, typer.Option(help="The table that a bare SELECT fills.")] = None,
    dialect: Dialect = None,
    namespace: Namespace = None,
    database: Database = None,
    depth: Depth = None,
    environment: Environment = None,
    fail_on: Annotated[
        Literal["changes", "breaks"], typer.Option(help="With `breaks`, other values and rows exit with 0.")
    ] = "changes",
    form: Annotated[
        Literal["text", "markdown", "json"], typer.Option("--format", help="`markdown` is a pull-request comment.")
    ] = "text",
    as_json: Json = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """What a change of SQL, a dbt project or a job would do. Exits with 3 if it hurts, and 4 if that cannot be told."""
    body: dict[str, Any] = {"dialect": dialect, "namespace": namespace, "database": database}
    if [bool(files), bool(dbt), bool(spark), bool(events or base_events)].count(True) != 1:
        raise InvalidError(
            "give one of: SQL files, --dbt TARGET_DIR, --spark with --base, or --events with --base-events"
        )
    if (target and not files) or (rename and (files or dbt or spark)):
        raise InvalidError("--target goes with SQL files, and --rename with trial runs")
    if bool(spark) != bool(base) or (python and not spark):
        raise InvalidError("--spark needs --base, such as origin/main, and --base and --python need --spark")
    client = Client(url, token)
    if files:
        body |= {"sql": [read_script(file) for file in files], "target": target}
    elif dbt:
        body |= _project(dbt, dialect)
    elif spark and base:
        body |= dry_runs(spark, base, python, timeout, client, token)
    elif events and base_events:
        body |= {"events": _events_in(events), "baseEvents": _events_in(base_events), "rename": _renames(rename or [])}
    else:
        raise InvalidError("--events and --base-events go together")
    answer: Check = client.call("POST", "/check", body, depth=depth, environment=environment)
    if as_json or form != "text":
        print_raw(answer if as_json or form == "json" else as_markdown(answer))
    else:
        _print_check(answer)
    raise typer.Exit(exit_code(answer, fail_on))


def exit_code(answer: Check, fail_on: str) -> int:
    if answer["verdict"] == "changes" and fail_on == "breaks":
        return UNKNOWN if any(doubt["mayBreak"] for doubt in answer["doubts"]) else 0
    return {"safe": 0, "changes": AFFECTED, "breaks": AFFECTED}.get(answer["verdict"], UNKNOWN)


def _events_in(path: Path) -> list[Any]:
    """All of them, since a trial with a piece missing could pass for one that does less."""
    events = []
    for entry in read_entries(path):
        if isinstance(entry, Unreadable):
            raise InvalidError(f"{entry.place}: {entry.reason}")
        events += [decode(entry.body)] if entry.kind == "event" else []
    if not events:
        raise InvalidError(f"{path} holds no OpenLineage event")
    return events


def _renames(given: list[str]) -> dict[str, str]:
    if wrong := [each for each in given if not each.partition("=")[0] or "=" not in each]:
        raise InvalidError(f"--rename takes OLD=NEW, and not {wrong[0]}")
    return dict(each.split("=", 1) for each in given)


def _project(folder: Path, dialect: str | None) -> dict[str, Any]:
    manifest = read_target(folder).manifest
    seeds = (node for node in manifest.tables.values() if node.resource_type == "seed")
    project = proposal_of(manifest, {seed.table: columns for seed in seeds if (columns := _columns_of(seed, folder))})
    if not project["models"]:
        raise InvalidError(f"the manifest in {folder} has no model")
    return {"dbt": project, "dialect": dialect or manifest.metadata.adapter_type}


def _columns_of(seed: Node, target: Path) -> list[str]:
    """The manifest lacks them, so they are read from the seed's file."""
    if not (file := seed_file(seed, target)):
        return []
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        return [name.strip() for name in next(csv.reader(lines, delimiter=seed.config.delimiter or ","), [])]


def _print_check(answer: Check) -> None:
    for change in answer["changes"]:
        _print_change(change)
    print_doubts(answer["doubts"])
    say(safe(f"{answer['verdict']}:", f"bold {_STYLES[answer['verdict']]}"), HEADLINES[answer["verdict"]])
    for line in fine_print(answer):
        say(line)
    mention_limits(dict(answer))


def print_doubts(doubts: list[CheckDoubt]) -> None:
    for doubt in doubts:
        say(safe("Doubt:", _STYLES["unknown"]), doubt_text(doubt))


def doubt_text(doubt: CheckDoubt) -> str:
    return f"{as_text(doubt['at'])}: {doubt['reason']}" if doubt["at"] else doubt["reason"]


def _print_change(change: CheckedChange) -> None:
    verdict = "nothing uses it" if change["verdict"] == "safe" else change["verdict"]
    say(safe(change, "bold"), f"{what_happens(change)}:", safe(verdict, _STYLES.get(verdict, "")))
    for label, items in facts(change, as_text).items():
        say(f"  {label:9}", ", ".join(items))
    for harm in harm_to_exposures(change, as_text):
        say("  It", harm)
