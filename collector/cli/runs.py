"""`run`, `diff`, `taint` and `sources`."""

import difflib
from typing import Annotated, Any
from urllib.parse import unquote

import typer

from collector.cli.check import print_doubts
from collector.cli.client import DEFAULT_URL, Client, Csv, Environment, InJobNamespace, Json, Secret, Url, print_raw
from collector.cli.lineage import Drawing, print_edge_changes, print_graph
from collector.cli.lists import print_page, run_row, with_plain_mode
from collector.cli.terminal import note, out, safe, say, seconds, table
from model.check.markdown import left_out_text
from model.output.formats import as_text
from model.runs.code import short_commit

Run = Annotated[
    str,
    typer.Argument(
        help="A run's id, the id that its producer knows, or any unique part of a job's name for its latest run."
    ),
]


def run(
    run: Run,
    drawing: Drawing = None,
    job_namespace: InJobNamespace = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """What a run did: who ran it, its steps, what it read and wrote, and its column lineage.

    These ids of producers are known: Spark's application id and job group; a Databricks job run; a Dataproc job, batch
    or session; a Glue job run, if `spark.glue.JOB_RUN_ID` is among `spark.openlineage.capturedProperties`; Airflow's
    `run_id` and task instance; a dbt invocation; and the job or query id of Flink, Trino, Hive, BigQuery and Snowflake.
    Where one id names many runs, the latest of those at the top is meant.
    """
    client = Client(url, token)
    path = client.run_path(run, job_namespace)
    if drawing:
        print_raw(client.get(f"{path}/lineage", format=drawing))
        return
    lineage, page = client.get(f"{path}/lineage"), client.get(path)
    if as_json:
        print_raw(page | {"lineage": lineage})
        return
    say(safe(page["job"], "bold"), run_row(page)["state"], safe(page["runId"], "dim"))
    facts = run_row(page) | {
        "parent": page["parentRunId"],
        "error": page["error"],
        "SQL": page["sql"],
        "warnings": page["warnings"],
        "ids": [f"{each['id']} ({each['kind']})" for each in page["externalIds"]],
        "links": [link["url"] for link in page["links"]],
        "commit": page["commit"],
        "code": page["codeUrl"],
        "tags": ["=".join(filter(None, (tag["key"], tag["value"]))) for tag in page["tags"]],
    }
    for fact in (
        "started",
        "took",
        "user",
        "commit",
        "code",
        "tags",
        "parent",
        "ids",
        "links",
        "error",
        "SQL",
        "warnings",
    ):
        if facts[fact]:
            say(safe(f"{fact:<8}", "dim"), facts[fact])
    table(map(run_row, page["children"]), ("runId", "job", "state", "took", "error"), f"Steps ({page['childCount']:,})")
    deeper = (step for step in page["failures"] if step["parentRunId"] != page["runId"])
    table(map(run_row, deeper), ("runId", "job", "state", "error"), "Failed further down")
    table(page["inputs"], ("name", "version", "rows", "bytes", "partitions"), "Read")
    table(
        map(with_plain_mode, page["outputs"]),
        ("name", "status", "mode", "version", "rows", "bytes", "partitions"),
        "Outputs",
    )
    print_graph(lineage)


def diff(
    run: Run,
    other: Annotated[
        str | None, typer.Argument(metavar="[AGAINST]", help="Default: the job's previous run without a failure.")
    ] = None,
    against: Annotated[str | None, typer.Option(help="The same as AGAINST.")] = None,
    job_namespace: InJobNamespace = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """What changed between two runs or two applications.

    It compares column edges, formulas and filters, the commit, inputs and the writes read, schemas, SQL, the engine's
    version, rows and duration.
    """
    client = Client(url, token)
    answer = client.get(f"{client.run_path(run, job_namespace)}/diff", against=other or against)
    if as_json:
        print_raw(answer)
    elif not answer["against"]:
        say("The job has no earlier completed run without a failed step to compare with.")
    else:
        _print_diff(answer)


def _print_diff(answer: dict[str, Any]) -> None:
    say(answer["runId"], "against", answer["against"])
    out.print()
    print_edge_changes(answer["columnEdges"])
    for line in (rewrites := _rewrites(answer)):
        say(safe(f"~ {line}", "yellow"))
    if not (rewrites or any(answer["columnEdges"].values())):
        say("The column lineage is the same.")
    if commit := answer["commit"]:
        say("Commit:", short_commit(commit["before"]) or "?", "->", short_commit(commit["after"]) or "?")
    for side in ("inputs", "outputs"):
        for verb, datasets in answer[side].items():
            if datasets:
                say(f"{side.capitalize()} {verb}:", datasets)
    if answer["engine"]:
        say("Engine:", answer["engine"]["before"], "->", answer["engine"]["after"])
    say("Took:", seconds(answer["durationMs"]["before"]) or "?", "->", seconds(answer["durationMs"]["after"]) or "?")
    table(answer["schema"], ("dataset", "added", "removed", "retyped"), "Schema")
    table(answer["rows"], ("dataset", "before", "after"), "Rows")
    read = [row | {side: _written(row[side]) for side in ("before", "after")} for row in answer["versionsRead"]]
    table(read, ("dataset", "before", "after"), "Read the writes of")
    if answer["sql"]:
        out.print()
        old, new = ("\n".join(answer["sql"][side]).splitlines() for side in ("before", "after"))
        for line in difflib.unified_diff(old, new, "SQL before", "SQL after", lineterm=""):
            say(safe(line, {"+": "green", "-": "red"}.get(line[0], "")))


def _rewrites(answer: dict[str, Any]) -> list[str]:
    """A formula has an edge from each column in it, and is told once."""
    lines = {}
    for each in answer["formulas"]:
        place = (
            f"{each['dataset']['name']}.{each['column']}"
            if each["column"]
            else f"the rows of {each['dataset']['name']}"
        )
        lines[each["dataset"]["name"], each["column"]] = f"{place}: {each['before']} became {each['after']}"
    for pair in answer["rewritten"]:
        before, after = (f"{e['expression'] or ''}{' (masked)' * e['masked']}" for e in (pair["before"], pair["after"]))
        target = pair["after"]["target"]
        if (key := (target["name"], target["column"])) not in lines or pair["before"]["masked"] != pair["after"][
            "masked"
        ]:
            lines[key] = f"{as_text(target)}: {before} became {after}"
    return list(lines.values())


def _written(sources: list[dict[str, Any]]) -> str:
    if not sources:
        return "nothing"
    latest, more = sources[-1], f" and {len(sources) - 1} earlier" * (len(sources) > 1)
    return (f"version {latest['version']}" if latest["version"] else latest["time"]) + more


def taint(
    run: Run,
    column: Annotated[str | None, typer.Option(help="Only this column was bad.")] = None,
    dataset: Annotated[str | None, typer.Option(help="Only this output was bad.")] = None,
    environment: Environment = None,
    job_namespace: InJobNamespace = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """A run wrote bad data: what is still spoiled, and what to rerun in which order."""
    client = Client(url, token)
    only = client.named("dataset", dataset) if dataset else {}
    path = client.run_path(run, job_namespace)
    answer = client.get(f"{path}/taint", column=column, environment=environment, **only)
    if as_json:
        print_raw(answer)
        return
    table(map(_hedged, answer["runs"]), ("runId", "job", "notes"), "Runs that read the bad data")
    table(map(_hedged, answer["datasets"]), ("name", "namespace", "partitions", "notes"), "Still spoiled")
    reruns = (_hedged(job) | {"order": n, "job": _ref(job)} for n, job in enumerate(answer["rerun"], 1))
    table(reruns, ("order", "job", "partitions", "notes"), "Rerun")
    table(answer["exposures"], ("name", "type", "owners", "url"), "Exposures that show it")
    table(answer["presumedClean"], ("name", "namespace"), "Clean if their next write worked and replaced the bad rows")
    if any(dataset["possibly"] for dataset in answer["datasets"]):
        say()
        say("Possibly: the events do not show what a later write replaced. Once you know that one is clean:")
        say(f"  upriver edit repaired {unquote(path.rpartition('/')[2])} DATASET [--partition PARTITION]")
    print_doubts(answer["doubts"])
    if not (answer["datasets"] or answer["presumedClean"] or answer["doubts"]):
        say("Nothing is still spoiled" + " in production" * ("leftOut" in answer) + ".")
    if "leftOut" in answer:
        note(left_out_text(answer["leftOut"]))


_REMEDIES = {"full refresh": "needs a full refresh", "delete first": "appends, so delete the bad rows first"}


def _hedged(row: dict[str, Any]) -> dict[str, Any]:
    notes = ("possibly" if row["possibly"] else None, "view" if row.get("view") else None)
    return row | {"notes": [*filter(None, (*notes, _REMEDIES.get(row.get("remedy", ""))))]}


def _ref(named: dict[str, Any]) -> dict[str, Any]:
    return {"namespace": named["namespace"], "name": named["name"]}


def sources(
    run: Run,
    depth: Annotated[int, typer.Option(help="How many runs upstream to go.")] = 1,
    job_namespace: InJobNamespace = None,
    as_json: Json = False,
    as_csv: Csv = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Which writes a run read."""
    client = Client(url, token)
    fields = ("depth", "dataset", "time", "mode", "confirmed", "version", "runId", "job")
    print_page(
        client,
        f"{client.run_path(run, job_namespace)}/sources",
        {"depth": depth},
        fields,
        as_json=as_json,
        as_csv=as_csv,
    )
