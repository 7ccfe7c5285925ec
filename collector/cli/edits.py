"""`upriver edit`: people's corrections."""

import getpass
from collections.abc import Callable
from typing import Annotated, Any

import typer

from collector.cli.client import DEFAULT_URL, Client, Csv, DatasetPart, InJobNamespace, InNamespace, Json, Secret, Url
from collector.cli.lists import Limit, print_page
from collector.cli.terminal import note
from model.errors import InvalidError
from model.events.edits import OUTSIDE_PRODUCTION

app = typer.Typer(help="Correct the lineage by hand, and tag columns.", no_args_is_help=True, rich_markup_mode=None)
Place = Annotated[str, typer.Argument(help="Any unique part of a dataset's name, and optionally `.column`.")]
Reason = Annotated[str, typer.Option(help="Why; it is kept with the edit.")]


def _post(url: str, token: str | None, action: str, reason: str, about: Callable[[Client], dict[str, Any]]) -> None:
    client = Client(url, token)
    author = None if token else getpass.getuser()
    print(client.call("POST", "/edits", {"action": action, "reason": reason, "author": author, **about(client)})["id"])


@app.command()
def add(
    source: Place,
    target: Place,
    reason: Reason,
    indirect: Annotated[bool, typer.Option("--indirect", help="The source only influences the target.")] = False,
    masked: Annotated[bool, typer.Option("--masked", help="The value is masked on the way.")] = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Add a missing edge."""
    how = {"type": "INDIRECT" if indirect else "DIRECT", "masked": masked}
    _post(url, token, "addEdge", reason, lambda c: {"source": c.place(source), "target": c.place(target), **how})


@app.command()
def hide(source: Place, target: Place, reason: Reason, url: Url = DEFAULT_URL, token: Secret = None) -> None:
    """Hide a wrong edge. Between two datasets, that hides their column edges too."""
    _post(url, token, "hideEdge", reason, lambda c: {"source": c.place(source), "target": c.place(target)})


@app.command()
def tag(
    target: Place,
    tag: Annotated[str, typer.Argument(help="KEY or KEY=VALUE.")],
    reason: Reason,
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Tag a column or a dataset."""
    key, _, value = tag.partition("=")
    _post(url, token, "setTag", reason, lambda c: {"target": c.place(target), "key": key, "value": value or None})


@app.command()
def untag(target: Place, key: str, reason: Reason, url: Url = DEFAULT_URL, token: Secret = None) -> None:
    """Remove a tag, or stop an inherited one here."""
    _post(url, token, "removeTag", reason, lambda c: {"target": c.place(target), "key": key})


@app.command()
def retire(
    job: str, reason: Reason, namespace: InJobNamespace = None, url: Url = DEFAULT_URL, token: Secret = None
) -> None:
    """Take the edges and the uses of a job that no longer runs out of the lineage."""
    _post(url, token, "retireJob", reason, lambda c: {"job": c.named("job", job, namespace)})


@app.command()
def exposure(
    name: Annotated[str, typer.Argument(help="A dashboard, a model or another reader that sends no events.")],
    uses: Annotated[list[str], typer.Option(metavar="TABLE[.COLUMN]", help="What it uses. Give one or several.")],
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    kind: Annotated[str | None, typer.Option("--type", help="Such as dashboard.")] = None,
    link: Annotated[str | None, typer.Option("--url", help="Where people find it.")] = None,
    owner: Annotated[list[str] | None, typer.Option(help="Whom to tell of a change.")] = None,
    namespace: InNamespace = None,
    reason: Reason = "it sends no events",
    url: Annotated[str, typer.Option("--collector", envvar="UPRIVER_URL", help="The collector.")] = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Declare what a reader uses. To change that, declare it again under its name."""

    def declared(client: Client) -> dict[str, Any]:
        places = [client.place(used, None, namespace) for used in (*uses, *(more or ()))]
        return {"exposure": {"name": name, "uses": places, "type": kind, "url": link, "owners": owner or []}}

    _post(url, token, "setExposure", reason, declared)


@app.command()
def environment(
    name: Annotated[str, typer.Argument(help="Such as dev, ci, test or staging. Any other name is production.")],
    job_namespace: Annotated[str | None, typer.Option(help="For the runs of jobs in this namespace.")] = None,
    dataset: Annotated[
        str | None, typer.Option(help="For the runs that write only such datasets: NAME or NAMESPACE/NAME.")
    ] = None,
    user: Annotated[str | None, typer.Option(help="For this user's runs.")] = None,
    reason: Reason = "that is where they run",
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Say which runs are outside production, where no tag does. `*` in a pattern stands for any text.

    `--dataset` fits a run if it fits all that the run writes, or else all that it reads. The projector then interprets
    again every run of the job namespace, or of the store if the edit names none.
    """
    if not (job_namespace or dataset or user):
        raise InvalidError("say which runs, with --job-namespace, --dataset or --user")
    patterns = {"jobNamespace": job_namespace, "dataset": dataset, "user": user}
    _post(url, token, "setEnvironment", reason, lambda _: {"environment": name, **patterns})
    if name.strip().lower() not in OUTSIDE_PRODUCTION:
        note(f"{name} counts as production. Only these do not: {', '.join(sorted(OUTSIDE_PRODUCTION))}.")


@app.command()
def same(
    one: Annotated[str, typer.Argument(help="A namespace, or any unique part of a dataset's name.")],
    other: Annotated[str, typer.Argument(help="Another of the same kind.")],
    namespace: Annotated[str | None, typer.Option(help="The namespace of the datasets.")] = None,
    other_namespace: Annotated[str | None, typer.Option(help="That of the other, if it differs.")] = None,
    reason: Reason = "they are the same",
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Join two datasets, or all datasets of two namespaces. `upriver report lookalikes` suggests which.

    For namespaces, it also joins the datasets that are reported later. Like `void`, it has every run of those datasets
    interpreted again, so on a long history the graph takes some seconds to follow.
    """

    def ends(client: Client) -> dict[str, Any]:
        if not (namespace or other_namespace) and any(_is_namespace(client, text) for text in (one, other)):
            return {"source": {"namespace": one}, "target": {"namespace": other}}
        source, target = client.place(one, None, namespace), client.place(other, None, other_namespace or namespace)
        return {"source": source, "target": target}

    _post(url, token, "same", reason, ends)


def _is_namespace(client: Client, text: str) -> bool:
    return "://" in text or bool(client.get("/datasets", namespace=text, limit=1)["items"])


@app.command()
def void(
    run: Annotated[str, typer.Argument(metavar="RUN_ID", help="A run's id, or that of a job or dataset event.")],
    reason: Reason = "it should not count",
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Take a run and its descendants out of every answer. Their events stay stored.

    Use it for a test that ran against production's names, or for a run whose wrong clock would make it the latest for
    years.
    """
    _post(url, token, "void", reason, lambda _: {"runId": run})


@app.command()
def repaired(
    run: Annotated[str, typer.Argument(metavar="RUN_ID", help="The run that wrote the bad data.")],
    dataset: DatasetPart,
    partition: Annotated[list[str] | None, typer.Option(help="Only this one, such as dt=2026-03-01.")] = None,
    at: Annotated[str | None, typer.Option(help="When it was repaired. Default: now.")] = None,
    namespace: InNamespace = None,
    reason: Reason = "it was repaired",
    url: Url = DEFAULT_URL,
    token: Secret = None,
) -> None:
    """Record that a dataset no longer holds a run's bad data, where the events do not show it.

    Without `--partition` it is the whole table. `upriver edit undo` takes it back.
    """
    how = {"runId": run, "partitions": partition or [], "at": at}
    _post(url, token, "repaired", reason, lambda c: {"target": c.named("dataset", dataset, namespace), **how})


@app.command()
def undo(edit: str, reason: Reason = "undone", url: Url = DEFAULT_URL, token: Secret = None) -> None:
    """Undo an edit, by its id."""
    _post(url, token, "undo", reason, lambda _: {"undoes": edit})


@app.command("list")
def list_edits(
    limit: Limit = None, as_json: Json = False, as_csv: Csv = False, url: Url = DEFAULT_URL, token: Secret = None
) -> None:
    """List the edits, latest first."""
    fields = (
        "id",
        "time",
        "inForce",
        "action",
        "source",
        "target",
        "job",
        "runId",
        "partitions",
        "key",
        "value",
        *("exposure", "environment", "jobNamespace", "dataset", "user"),
        "author",
        "reason",
    )
    print_page(Client(url, token), "/edits", {"limit": limit}, fields, as_json=as_json, as_csv=as_csv)
