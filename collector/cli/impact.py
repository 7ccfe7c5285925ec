"""`upriver impact`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from collector.cli.check import AFFECTED, UNKNOWN, doubt_text, print_doubts
from collector.cli.client import DEFAULT_URL, Client, Csv, Environment, InNamespace, Json, Secret, Url, print_raw
from collector.cli.lineage import ColumnArgument, ColumnOption, Depth, mention_limits, print_edge_changes
from collector.cli.sql import Database, Dialect, read_script
from collector.cli.terminal import note, say, table
from model.check.markdown import harm_to, rests_on
from model.errors import InvalidError
from model.lineage.impact import EFFECTS
from model.output.formats import as_text


def impact(
    dataset: Annotated[
        str | None, typer.Argument(help="Any unique part of a dataset's name, and optionally `.column`.")
    ] = None,
    column: ColumnArgument = None,
    column_option: ColumnOption = None,
    namespace: InNamespace = None,
    changed: Annotated[
        Path | None, typer.Option("--sql", help="Compare this changed query with current lineage.")
    ] = None,
    dialect: Dialect = None,
    database: Database = None,
    depth: Depth = None,
    environment: Environment = None,
    fail_on: Annotated[
        Literal["value", "masked", "influence", "any"] | None,
        typer.Option(
            help=f"Exit with {AFFECTED} if anything is affected at least this strongly, or possibly is, "
            f"and with {UNKNOWN} if that cannot be told."
        ),
    ] = None,
    as_json: Json = False,
    as_csv: Csv = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """What breaks if a dataset, a column or a query changes, and whom to tell.

    A table that is listed without a column is affected as a whole, as when the column filters its rows. Owners come
    from the `ownership` facets of tables and jobs, and from exposures.

    `--sql` shows the check's comparison as impact.
    """
    client = Client(url, token)
    if changed and not dataset:
        body = {"sql": read_script(changed), "dialect": dialect, "namespace": namespace, "database": database}
        request: dict[str, Any] = {"method": "POST", "path": "/impact", "body": body, "depth": depth}
    elif dataset and not changed:
        request = {
            "method": "GET",
            "path": "/impact",
            "depth": depth,
            "wait": True,
            **client.place(dataset, column or column_option, namespace),
        }
    else:
        raise InvalidError("give either a dataset or --sql FILE")
    request["environment"] = environment
    answer = client.call(**request)
    if as_json or as_csv:
        print_raw(client.call(**request, format="csv") if as_csv else answer)
        for doubt in answer["doubts"] if as_csv else ():
            note(f"Doubt: {doubt_text(doubt)}")
    else:
        _print_impact(answer)
    if fail_on:
        raise typer.Exit(_exit_code(answer, fail_on))


def _exit_code(answer: dict[str, Any], fail_on: str) -> int:
    failing = EFFECTS if fail_on == "any" else EFFECTS[: EFFECTS.index(fail_on) + 1]
    # A reader that is only possible is among the doubts.
    readers = (reader for reader in _readers(answer) if not reader.get("possible"))
    if any(thing.get("effect", "value") in failing for thing in (*answer["items"], *answer["exposures"], *readers)):
        return AFFECTED
    return UNKNOWN if answer["doubts"] else 0


def _readers(answer: dict[str, Any]) -> list[dict[str, Any]]:
    """The jobs that use what changes, though no edge leads to them."""
    if "changes" not in answer:
        return list(answer["readers"])
    return [{"uses": [change], **job} for change in answer["changes"] for job in change["readers"]]


def _reader_row(reader: dict[str, Any]) -> dict[str, Any]:
    uses = [*reader["uses"], *["perhaps any column"] * bool(reader.get("possiblyAll"))] or "its rows"
    effect = "possibly " * reader.get("possible", False) + reader.get("effect", "value")
    return {"name": reader["name"], "effect": effect, "uses": uses, "lastSeen": (reader.get("lastSeen") or "")[:10]}


def _print_impact(answer: dict[str, Any]) -> None:
    def effect(thing: dict[str, Any]) -> str:
        return f"{'possibly ' * thing['possible']}{thing['effect']}"

    def row(item: dict[str, Any]) -> dict[str, Any]:
        through = " > ".join(map(as_text, item["path"][1:-1]))
        return {"name": item, "effect": effect(item), "distance": item["distance"], "through": through}

    if "columnEdges" in answer:
        print_edge_changes(answer["columnEdges"])
        say("Changed:", answer["changed"] or "nothing")
    fields = ("name", "effect", "distance", "through")
    strongest_first = sorted(answer["items"], key=lambda item: EFFECTS.index(item["effect"]))
    table(map(row, strongest_first), fields, "Columns")
    table(map(row, answer["datasets"]), fields[:3], "Tables")
    table(map(row, answer["jobs"]), fields[:3], "Jobs")
    table(map(_reader_row, _readers(answer)), ("name", "effect", "uses", "lastSeen"), "Readers")
    exposures = (
        {**each, "a change": harm_to(each, "break", as_text), "effect": effect(each)} for each in answer["exposures"]
    )
    table(exposures, ("a change", "effect", "owners", "url"), "Exposures")
    owners = ({**owner, "owner": owner["name"]} for owner in answer["owners"])
    table(owners, ("owner", "effect", "distance", "owns", "exposures"), "Owners")
    print_doubts(answer["doubts"])
    if not (answer["items"] or answer["exposures"] or answer["doubts"] or _readers(answer)):
        say("Nothing downstream is affected.")
        say(rests_on(answer["basis"]))
    mention_limits(answer)
