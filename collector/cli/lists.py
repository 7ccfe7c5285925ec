"""`search`, `runs`, `events`, `versions`, `partitions` and `report`."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import typer

from collector.cli.client import (
    DEFAULT_URL,
    Client,
    Csv,
    DatasetPart,
    Environment,
    InNamespace,
    Json,
    Secret,
    Time,
    Url,
    print_raw,
)
from collector.cli.terminal import note, say, seconds, table
from model.errors import InvalidError
from model.runs.code import short_commit

JobPart = Annotated[str | None, typer.Option("--job", help="Any unique part of a job's name.")]
DatasetFilter = Annotated[
    str | None, typer.Option("--dataset", help="Any unique part of the name of one read or written.")
]
RunFilter = Annotated[str | None, typer.Option("--run", help="A run's id.")]
State = Annotated[str | None, typer.Option(help="RUNNING, COMPLETED, FAILED, ABORTED or UNKNOWN.")]
EventTypes = Annotated[
    list[str] | None, typer.Option("--type", help="START, COMPLETE, FAIL, ..., JOB, DATASET or EDIT.")
]
User = Annotated[str | None, typer.Option(help="Who ran it.")]
MinBytes = Annotated[int | None, typer.Option(help="At least this large.")]
MaxBytes = Annotated[int | None, typer.Option(help="At most this large.")]
Limit = Annotated[int | None, typer.Option(help="The most rows to print.")]
Row = dict[str, Any]


def filters(
    client: Client,
    job: str | None,
    dataset: str | None,
    state: str | None,
    user: str | None,
    since: str | None,
    until: str | None,
) -> dict[str, Any]:
    query: dict[str, Any] = {"state": state and state.upper(), "user": user, "since": since, "until": until}
    kinds: tuple[tuple[Literal["job", "dataset"], str | None], ...] = (("job", job), ("dataset", dataset))
    for kind, part in kinds:
        if part:
            found = client.named(kind, part)
            query |= {kind: found["name"], f"{kind}Namespace": found["namespace"]}
    return query


def print_page(
    client: Client,
    path: str,
    query: dict[str, Any],
    fields: Sequence[str],
    row: Callable[[Row], Row] = dict,
    *,
    as_json: bool,
    as_csv: bool,
) -> None:
    if as_csv:
        with client.stream("GET", path, **query, format="csv") as reply:
            print_raw(reply.read().decode())
        page = {"next": reply.headers.get("Next-Cursor")}
    elif as_json:
        print_raw(client.get(path, **query))
        return
    else:
        page = client.get(path, **query)
        table(map(row, page["items"]), fields)
        if not page["items"]:
            say("Nothing.", *(["Did you mean:", page["suggestions"]] if page.get("suggestions") else []))
    if page["next"]:
        note("There is more: raise --limit.")


def _with_short_commit(row: Row) -> Row:
    return row | {"commit": short_commit(row.get("commit"))}


def with_plain_mode(write: Row) -> Row:
    return write | {"mode": "partial overwrite"} if write["replaces"] else write


def run_row(run: Row) -> Row:
    error = (run["error"] or "").partition("\n")[0][:100]
    failed = {"failed step": run["failedSteps"], "failed test": run["failedTests"]}
    state = ", ".join(
        [run["state"], *(f"{count} {noun}{'s' * (count > 1)}" for noun, count in failed.items() if count)]
    )
    shown = {"state": state, "started": run["startedAt"], "took": seconds(run["durationMs"]), "error": error}
    return _with_short_commit(run) | shown


def search(
    text: Annotated[str, typer.Argument(help="Part of a name, or a whole one with *.")],
    kind: Annotated[
        Literal["dataset", "column", "job", "run", "exposure"] | None, typer.Option(help="Only these.")
    ] = None,
    namespace: InNamespace = None,
    limit: Limit = None,
    as_json: Json = False,
    as_csv: Csv = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Find datasets, columns, jobs and exposures by name, description or owner, and runs by an id or a commit."""
    query = {"q": text, "kind": kind, "namespace": namespace, "limit": limit}
    fields = ("kind", "name", "column", "member", "namespace", "matched", "text", "runId")
    print_page(Client(url, token), "/search", query, fields, as_json=as_json, as_csv=as_csv)


def runs(
    job: JobPart = None,
    dataset: DatasetFilter = None,
    state: State = None,
    user: User = None,
    since: Time = None,
    until: Time = None,
    external_id: Annotated[str | None, typer.Option(help="The id that their producer knows them by.")] = None,
    commit: Annotated[str | None, typer.Option(help="Ran at this commit. Its first characters are enough.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Has this tag: KEY or KEY=VALUE.")] = None,
    failed_steps: Annotated[bool, typer.Option("--failed-steps", help="Only runs with a failed step.")] = False,
    min_rows: Annotated[int | None, typer.Option(help="Wrote at least this many rows.")] = None,
    min_bytes: Annotated[int | None, typer.Option(help="Wrote at least this many bytes.")] = None,
    limit: Limit = 30,
    as_json: Json = False,
    as_csv: Csv = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """List runs, latest first."""
    client = Client(url, token)
    query = filters(client, job, dataset, state, user, since, until) | {
        "externalId": external_id,
        "commit": commit,
        "tag": tag,
        "failedSteps": failed_steps or None,
        "minRows": min_rows,
        "minBytes": min_bytes,
        "limit": limit,
    }
    fields = ("runId", "started", "state", "took", "user", "commit", "job", "error")
    print_page(client, "/runs", query, fields, run_row, as_json=as_json, as_csv=as_csv)


def events(
    identifier: Annotated[str | None, typer.Argument(metavar="[ID]", help="Print this one event whole.")] = None,
    job: JobPart = None,
    dataset: DatasetFilter = None,
    run: RunFilter = None,
    state: State = None,
    event_type: EventTypes = None,
    user: User = None,
    since: Time = None,
    until: Time = None,
    min_bytes: MinBytes = None,
    max_bytes: MaxBytes = None,
    limit: Limit = 30,
    as_json: Json = False,
    as_csv: Csv = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """List stored events, latest first."""
    client = Client(url, token)
    if identifier:
        print_raw(client.get(f"/events/{identifier}"))
        return
    query = filters(client, job, dataset, state, user, since, until)
    query |= {
        "run": run,
        "type": [each.upper() for each in event_type or ()],
        "minBytes": min_bytes,
        "maxBytes": max_bytes,
        "limit": limit,
    }
    print_page(
        client, "/events", query, ("id", "time", "type", "bytes", "runId", "job"), as_json=as_json, as_csv=as_csv
    )


def versions(
    dataset: DatasetPart,
    namespace: InNamespace = None,
    limit: Limit = 30,
    as_json: Json = False,
    as_csv: Csv = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """List a dataset's writes, latest first, with what each changed."""

    def row(version: Row) -> Row:
        schema = [{verb: columns} for verb, columns in (version["schemaChange"] or {}).items() if columns]
        doubts = ["pending"] * version["pending"] + ["unconfirmed"] * (not version["confirmed"])
        formulas = [f"{each['column'] or 'rows'}: {each['after']}" for each in version["formulas"]]
        notes = [*doubts, *["new mapping"] * version["mappingChanged"], *formulas, *schema]
        return _with_short_commit(with_plain_mode(version)) | {"notes": notes}

    client = Client(url, token)
    query = client.named("dataset", dataset, namespace) | {"limit": limit}
    fields = ("time", "mode", "partitions", "rows", "version", "commit", "runId", "job", "notes")
    print_page(client, "/dataset/versions", query, fields, row, as_json=as_json, as_csv=as_csv)


def partitions(
    dataset: DatasetPart,
    taint: Annotated[str | None, typer.Option(metavar="RUN_ID", help="Mark what this run's bad data spoiled.")] = None,
    namespace: InNamespace = None,
    limit: Limit = 30,
    as_json: Json = False,
    as_csv: Csv = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """List the partitions that a dataset holds, from the highest down, each with its latest write."""

    def row(held: Row) -> Row:
        return _with_short_commit(held) | {"partition": held["partition"] or "(not known)"}

    client = Client(url, token)
    query = client.named("dataset", dataset, namespace) | {"taint": taint, "limit": limit}
    fields = ("partition", "spoiled", "time", "rows", "commit", "runId", "job")
    print_page(client, "/dataset/partitions", query, fields, row, as_json=as_json, as_csv=as_csv)


def report(
    name: Annotated[str | None, typer.Argument(help="The report. Without it, lists them.")] = None,
    dataset: Annotated[
        str | None,
        typer.Argument(help="For causes and tags: any unique part of a dataset's name. For causes, an exposure's too."),
    ] = None,
    column: Annotated[str | None, typer.Option(help="For causes: one of its columns.")] = None,
    namespace: Annotated[str | None, typer.Option(help="Only this namespace's datasets.")] = None,
    tag: Annotated[str | None, typer.Option(help="For tags: KEY or KEY=VALUE.")] = None,
    since: Time = None,
    until: Time = None,
    environment: Environment = None,
    limit: Limit = None,
    as_json: Json = False,
    as_csv: Csv = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Why a table is wrong, where tagged data went, what to clean up, and how much is explained.

    `causes` looks at the last 12 writes of each table upstream, for failed or unconfirmed writes, failed tests, and
    changed schemas and mappings. A jump is twice or half the usual rows, beyond a table's usual growth, and what an
    incremental model or a snapshot appends is never one. An input is late after one and a half times its usual
    interval. Another date is no changed formula, and nor is a literal that differs in most runs, or an incremental
    model's first incremental run. A change that was undone is reported while its data is still there, up to 100 writes
    back. `--since` drops old findings, and `--until` asks as of then.

    `unused-tables` lists those that no exposure uses and no run has read, or none after `--since`. A row of it or of
    `unused-columns` is `certain` where impact would have no doubt. `stale` lists the tables that were not written after
    `--since`, by default a week ago. `heat` counts reads from `--since` to `--until`.
    """
    client = Client(url, token)
    known = {each["name"]: each for each in client.get("/reports")["items"]}
    if name is None:
        print_page(client, "/reports", {}, ("name", "description"), as_json=as_json, as_csv=False)
        return
    if name not in known:
        raise InvalidError(f"there is no report {name}; there are {', '.join(known)}")
    if known[name]["needsDataset"] and not dataset:
        raise InvalidError(f"name a dataset: upriver report {name} DATASET")
    query: dict[str, Any] = {"namespace": namespace, "tag": tag, "since": since, "until": until, "limit": limit}
    if dataset:
        query |= (client.subject if name == "causes" else client.place)(dataset, column, namespace)
    query["environment"] = environment
    fields = [field for field in known[name]["fields"] if field not in ("evidence", "codeUrl")]
    print_page(client, f"/reports/{name}", query, fields, _with_short_commit, as_json=as_json, as_csv=as_csv)
