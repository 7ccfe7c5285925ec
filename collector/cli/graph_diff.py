"""`changes`: how the lineage around a dataset differs between two times."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from collector.cli.client import DEFAULT_URL, Client, DatasetPart, InNamespace, Json, Secret, Url, print_raw
from collector.cli.lineage import ColumnArgument, Depth, Drawing, how, mention_limits, print_edge_changes
from collector.cli.terminal import note, safe, say
from model.lineage.walks import Direction
from model.output.formats import as_text


def changes(
    dataset: DatasetPart,
    earlier: Annotated[str, typer.Option("--from", "--since", help="RFC 3339, or how long ago, such as 7d.")],
    column: ColumnArgument = None,
    to: Annotated[str | None, typer.Option("--to", "--until", help="The later time.  [default: now]")] = None,
    namespace: InNamespace = None,
    direction: Annotated[Direction, typer.Option(help="Which side of it to compare.")] = "both",
    depth: Depth = None,
    indirect: Annotated[bool, typer.Option("--indirect", help="From a column, follow influence too.")] = False,
    drawing: Drawing = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """What was added, removed or changed in the lineage of a dataset or column since a time.

    An edge is added or removed when it joins or leaves the lineage in view. It has changed if it keeps its ends and
    gets another job, formula, kind of transformation or masking. A formula that only one of the two times knows is no
    change, and nor is another date in it.
    """
    client = Client(url, token)
    query = {"from": earlier, "to": to, "direction": direction, "depth": depth, "indirect": indirect}
    answer = client.get("/graph/diff", **client.place(dataset, column, namespace), **query, format=drawing or "json")
    if as_json or drawing:
        print_raw(answer)
        return
    _print_edges(answer["edges"], lambda edge: f"by {as_text(edge['job']) or 'no job'}")
    _print_columns(answer["columns"])
    _print_edges(answer["columnEdges"], how)
    if not any(found for part in ("edges", "columns", "columnEdges") for found in answer[part].values()):
        say(f"Nothing differs between {answer['from']} and {answer['to'] or 'now'}.")
    if column and not indirect:
        note("Only the column's values were followed. Add --indirect to compare its filters and joins too.")
    mention_limits(answer)


def _print_edges(change: dict[str, Any], making: Callable[[dict[str, Any]], str]) -> None:
    print_edge_changes(change)
    for pair in change["changed"]:
        ends = safe(f"~ {as_text(pair['target'])} <- {as_text(pair['source'])}", "yellow")
        say(ends, safe(f"{making(pair['before'])}  =>  {making(pair['after'])}", "dim"))


def _print_columns(change: dict[str, Any]) -> None:
    for sign, colour, kind in (("-", "red", "removed"), ("+", "green", "added")):
        for column in change[kind]:
            say(safe(f"{sign} column {as_text(column)}", colour), safe(column["type"], "dim"))
    for column in change["changed"]:
        say(safe(f"~ column {as_text(column)}", "yellow"), safe(f"{column['before']}  =>  {column['after']}", "dim"))
