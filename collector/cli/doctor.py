"""`upriver doctor`: looks at everything that `serve` needs, and says what is wrong."""

import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from collector.app.data_folder import journal_in, running_url
from collector.cli.admin import DataFolder
from collector.cli.client import Client, Json, Secret, print_raw
from collector.cli.terminal import table
from collector.config import settings as all_settings
from collector.config.settings import Settings
from collector.journal import format
from model.errors import UpriverError
from model.output.status import RebuildingError

Verdict = tuple[Literal["ok", "warning", "problem"], str]
LOW_DISK, NO_DISK = 2 * 2**30, 100 * 2**20
LAGGING = 10_000
LOOKALIKES = 10


def doctor(
    data: DataFolder = None,
    config: Annotated[Path | None, typer.Option(help="The settings file.")] = None,
    url: Annotated[str | None, typer.Option(envvar="UPRIVER_URL", help="The collector. Default: the folder's.")] = None,
    token: Secret = None,
    as_json: Json = False,
) -> None:
    """Check Java, jars, ports, disk, Neo4j, lag, event times and names. Exits with 1 if there is a problem.

    It also reports more than 10,000 events that are not yet in the graph, events that were set aside, and background
    work that keeps failing. For a run that is dated more than a day ahead, and for names that may be one dataset, it
    prints the `upriver edit` command that mends it.
    """
    patient = _Patient(all_settings.load(data=data, config=config), url, token)
    checks: dict[str, Callable[[], Verdict]] = {
        "Java": patient.java,
        "jars": patient.jars,
        "ports": patient.ports,
        "disk": patient.disk,
        "journal": patient.journal,
        "Neo4j": patient.neo4j,
        "lag": patient.lag,
        "work": patient.work,
        "clocks": patient.clocks,
        "lookalikes": patient.lookalikes,
    }
    rows = [
        dict(zip(("check", "verdict", "detail"), (name, *_tried(check)), strict=True)) for name, check in checks.items()
    ]
    if as_json:
        print_raw(rows)
    else:
        table(rows, ("check", "verdict", "detail"))
    if any(row["verdict"] == "problem" for row in rows):
        raise typer.Exit(1)


def _tried(check: Callable[[], Verdict]) -> Verdict:
    try:
        return check()
    except (UpriverError, OSError) as error:
        return "problem", str(error)


class _Patient:
    def __init__(self, settings: Settings, url: str | None, token: str | None) -> None:
        self._settings, self._token = settings, token or settings.token
        self._url = url or running_url(settings.data)

    @cached_property
    def _client(self) -> Client:
        return Client(self._url or "", self._token)

    @cached_property
    def _status(self) -> Any:
        return self._client.get("/status")

    def java(self) -> Verdict:
        from graph.embedded.java import find_java, java_version

        if self._settings.neo4j_url:
            return "ok", "not needed with an external Neo4j"
        java = find_java(self._settings.java)
        return "ok", f"version {java_version(java)} at {java}"

    def jars(self) -> Verdict:
        from graph.embedded.jars import NEO4J_JARS, default_cache, missing_jars

        if self._settings.neo4j_url:
            return "ok", "not needed with an external Neo4j"
        cache = self._settings.cache or default_cache()
        if missing := missing_jars(NEO4J_JARS, cache):
            return "warning", f"{len(missing)} are missing or damaged in {cache}; `serve` or `fetch` will fetch them"
        return "ok", f"all verified in {cache}"

    def ports(self) -> Verdict:
        from graph.embedded.server import require_free_port

        if self._url:
            return "ok", f"the collector is at {self._url}"
        settings = self._settings
        require_free_port(settings.host, settings.port, "--port")
        if not settings.neo4j_url:
            require_free_port("127.0.0.1", settings.bolt_port, "--bolt-port")
            require_free_port("127.0.0.1", settings.browser_port, "--browser-port")
        return "ok", "free"

    def disk(self) -> Verdict:
        data = self._settings.data.absolute()
        free = shutil.disk_usage(next(place for place in (data, *data.parents) if place.exists())).free
        return (
            "problem" if free < NO_DISK else "warning" if free < LOW_DISK else "ok",
            f"{free / 2**30:,.1f} GiB free for {data}",
        )

    def journal(self) -> Verdict:
        if not (self._settings.data / format.FILE).exists():
            return "ok", "none yet in this folder"
        with journal_in(self._settings.data) as journal:
            return "ok", f"{journal.about('events'):,} events, format {format.FORMAT}"

    def neo4j(self) -> Verdict:
        from graph.database import Address, Database

        if self._url:
            return ("ok", "up") if self._status["graph"] == "up" else ("problem", "down; /readyz says why")
        settings = self._settings
        if not settings.neo4j_url:
            return "ok", "not running; `serve` starts it"
        database = Database(
            Address(settings.neo4j_url, settings.neo4j_user, settings.neo4j_password, settings.neo4j_database)
        )
        try:
            database.check_server()
        finally:
            database.close()
        return "ok", f"{settings.neo4j_url} answers"

    def lag(self) -> Verdict:
        if not self._url:
            return "ok", "no collector is running"
        status = self._status
        behind = status["pending"] + (status.get("kafka", {}).get("lag") or 0)
        detail = f"{behind:,} events are not yet in the graph, and {status['setAside']:,} are set aside"
        return "warning" if behind > LAGGING or status["setAside"] else "ok", detail

    def work(self) -> Verdict:
        """What /readyz says: a rebuild under way, or background work that keeps failing."""
        if not self._url:
            return "ok", "no collector is running"
        try:
            self._client.get(f"{self._client.url}/readyz")
        except RebuildingError as rebuilding:
            return "warning", str(rebuilding)
        return "ok", "the collector is ready"

    def clocks(self) -> Verdict:
        from collector.queries.events import future_runs

        if self._url:
            runs = self._status.get("futureRuns", [])
        elif (self._settings.data / format.FILE).exists():
            with journal_in(self._settings.data) as journal:
                runs = future_runs(journal)
        else:
            runs = []
        if not runs:
            return "ok", "no run is dated more than a day ahead"
        commands = "".join(f"\n{run['command']}  # dated {run['time']}" for run in runs)
        return "warning", f"runs that are dated in the future outrank every later write; to take them out:{commands}"

    def lookalikes(self) -> Verdict:
        if not self._url:
            return "ok", "not checked, as no collector is running"
        try:
            found = self._client.get("/reports/lookalikes", limit=LOOKALIKES)
        except UpriverError as error:
            # A gateway has no graph, and the other checks say when the graph is down or being rebuilt.
            return "ok" if self._status["role"] == "gateway" else "warning", f"not checked: {error}"
        if not found["items"]:
            return "ok", "no two names look like one dataset"
        commands = "".join(f"\n{command}" for command in dict.fromkeys(row["command"] for row in found["items"]))
        return "warning", (
            "lineage breaks between names that may be one dataset. `upriver report lookalikes` lists them all; "
            f"where they are one, join them:{commands}"
        )
