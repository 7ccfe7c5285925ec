"""What the commands that ask a collector share: their options, and the way to one."""

import json
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import httpx2
import typer

from collector import client
from collector.app.data_folder import running_url
from collector.cli.terminal import note
from model.errors import UpriverError

DEFAULT_URL = "http://127.0.0.1:5000"

Url = Annotated[str, typer.Option(envvar="UPRIVER_URL", help="The collector.")]
Secret = Annotated[str | None, typer.Option("--token", envvar="UPRIVER_TOKEN", help="A bearer token.")]
Json = Annotated[bool, typer.Option("--json", help="Print the API's answer as it is.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print the list as CSV.")]
Folder = Annotated[
    Path | None, typer.Option("--data", help="Use the collector of this data folder, starting it if need be.")
]
DatasetPart = Annotated[str, typer.Argument(help="Any unique part of a dataset's name, and optionally `.column`.")]
InNamespace = Annotated[str | None, typer.Option("--namespace", help="The dataset's namespace.")]
InJobNamespace = Annotated[
    str | None,
    typer.Option("--namespace", "--job-namespace", help="The job's namespace, if several have a job of that name."),
]
Environment = Annotated[
    Literal["production", "all"] | None, typer.Option(help="With `all`, runs and tables outside production count too.")
]
Time = Annotated[str | None, typer.Option(help="RFC 3339, or how long ago, such as 7d.")]


_OMISSIONS = {
    "Upriver-Concealed": "Parts of this are outside the token's namespaces, and are hidden.",
    "Upriver-Pruned-Before": "Runs before {} were pruned, so this may be incomplete.",
}
# How a collector refuses a route, a field or a value that its release does not have.
_UNKNOWN_TO_IT = re.compile(r"^(?:Not Found|Method Not Allowed)$|Extra inputs are not permitted|Input should be '")


class Client(client.Client):
    """A command's last request is for what it prints. Those before only look names up."""

    latest: ClassVar["tuple[Client, httpx2.Headers] | None"] = None

    def note_ignored(self, parameters: str) -> None:
        _note_once(f"The collector ignored what it does not know: {parameters}")

    @contextmanager
    def stream(self, method: str, path: str, body: Any = None, **query: Any) -> Iterator[httpx2.Response]:
        Client.latest = self, httpx2.Headers()
        with super().stream(method, path, body, **query) as reply:
            Client.latest = self, reply.headers
            yield reply


_note_once = cache(note)


def _note_omissions() -> None:
    """After a command's answer, in whatever format, says what that lacks."""
    latest, Client.latest = Client.latest, None
    for header, text in _OMISSIONS.items():
        if latest and header in latest[1]:
            note(text.format(latest[1][header]))


def _other_version(error: Exception) -> UpriverError | None:
    """If a request or its answer was not understood, and the collector is of another release, that is why."""
    if not Client.latest or (isinstance(error, UpriverError) and not _UNKNOWN_TO_IT.search(str(error))):
        return None
    with suppress(UpriverError, KeyError, TypeError):
        if (theirs := Client.latest[0].get("/setup")["version"]) != (ours := version("upriver")):
            failure = str(error) if isinstance(error, UpriverError) else f"its answer does not fit: {error!r}"
            return UpriverError(f"this is Upriver {ours} and the collector is {theirs}; use one release ({failure})")
    return None


@contextmanager
def around_a_command() -> Iterator[None]:
    try:
        yield
    except (UpriverError, KeyError, TypeError) as error:
        if mismatch := _other_version(error):
            raise mismatch from None
        raise
    finally:
        _note_omissions()


def print_raw(answer: Any) -> None:
    sys.stdout.write(answer if isinstance(answer, str) else json.dumps(answer, indent=2, ensure_ascii=False) + "\n")


@contextmanager
def connected(url: str, token: str | None, data: Path | None) -> Iterator[Client]:
    """With a folder whose collector is not running, one is started for as long as it is needed."""
    if data is None or (url := running_url(data) or ""):
        yield Client(url, token)
        return
    from graph.embedded.server import free_ports

    note(f"Starting a collector on {data} for this.")
    token, ports = secrets.token_urlsafe(), free_ports(3)
    flags = dict(zip(("--port", "--bolt-port", "--browser-port"), map(str, ports), strict=True))
    flags |= {"--data": str(data), "--host": "127.0.0.1", "--log-level": "warning"}
    command = [sys.executable, "-P", "-m", "collector", "serve", *(word for flag in flags.items() for word in flag)]
    with subprocess.Popen(command, env=os.environ | {"UPRIVER_TOKEN": token}, stdout=subprocess.DEVNULL) as process:
        try:
            while not _listens(ports[0]):
                if process.poll() is not None:
                    raise typer.Exit(1)
                time.sleep(0.2)
            yield Client(running_url(data) or "", token)
        finally:
            process.terminate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
