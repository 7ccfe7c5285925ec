"""`upriver serve`, whose flags are made from the settings."""

import inspect
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_origin

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from collector.cli.terminal import notes
from collector.config import settings as all_settings
from collector.config.settings import Settings
from collector.config.spark_settings import as_properties, spark_settings
from model.errors import InvalidError

if TYPE_CHECKING:
    from collector.app.running_graph import Runtime
    from collector.app.service import Service

_STRUCTURED = {name for name, field in Settings.model_fields.items() if get_origin(field.annotation) in (list, dict)}


def serve(*, prepare: bool, **flags: Any) -> None:
    """Start the collector, and a Neo4j for it unless it is given one."""
    # Imported here, so that the other commands start quickly.
    from collector import server

    parsed = {name: _parsed(name, value) for name, value in flags.items()}
    if prepare:
        print(server.prepare(partial(all_settings.load, **parsed), _runtime))
    else:
        server.serve(partial(all_settings.load, **parsed), _runtime, _announce)


def _parsed(name: str, value: Any) -> Any:
    if value is None or name not in _STRUCTURED:
        return value
    if Settings.model_fields[name].annotation == list[str] and not value.startswith("["):
        return value.split(",")
    try:
        return json.loads(value)
    except ValueError as error:
        raise InvalidError(f"--{name.replace('_', '-')} is not JSON: {error}") from None


def _flag(name: str) -> inspect.Parameter:
    field = Settings.model_fields[name]
    kind = next((plain for plain in (bool, int, float) if field.annotation is plain), str)
    default = None if field.default in (None, False, "", [], {}) else str(field.default)
    spelling = name.replace("_", "-")
    option = typer.Option(
        f"--{spelling}/--no-{spelling}" if field.default is True else f"--{spelling}",
        help=f"{field.description}{' As JSON.' if name in _STRUCTURED else ''}",
        show_default=default or False,
    )
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_PREPARE = typer.Option(
    "--prepare", help="Only build the graph for a later start with these settings, while a collector still serves."
)
_FLAGS = [
    inspect.Parameter("prepare", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Annotated[bool, _PREPARE]),
    *sorted(map(_flag, Settings.model_fields), key=lambda flag: flag.name in _STRUCTURED),
]
vars(serve)["__signature__"] = inspect.Signature(_FLAGS)
serve.__annotations__ = {flag.name: flag.annotation for flag in _FLAGS}


@contextmanager
def _download_bar() -> Iterator[Callable[[int, int], None]]:
    """Appears only once there is something to fetch."""
    bar = Progress(TextColumn("Fetching Neo4j"), BarColumn(), MofNCompleteColumn(), console=notes, transient=True)
    task = bar.add_task("")

    def show(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def neo4j_jars(settings: Settings) -> list[Path]:
    from graph.embedded.jars import NEO4J_JARS, default_cache, fetch_jars

    with _download_bar() as progress:
        return fetch_jars(NEO4J_JARS, settings.cache or default_cache(), settings.maven_mirror, progress)


def _runtime(settings: Settings) -> "Runtime":
    from collector.app.running_graph import Runtime
    from graph.embedded.java import find_java

    return Runtime(find_java(settings.java), neo4j_jars(settings))


def _announce(service: "Service") -> None:
    from graph.embedded.server import PASSWORD_FILE

    settings = service.settings
    if settings.log_json:
        logging.getLogger("upriver").info("the %s is listening on %s", settings.role, settings.url)
        return
    lines = [f"Upriver's {settings.role} is ready.", "", f"  Collector and web page  {settings.url}"]
    if settings.manages_neo4j:
        browser, bolt = f"http://127.0.0.1:{settings.browser_port}/browser/", f"bolt://127.0.0.1:{settings.bolt_port}"
        lines.append(f"  Neo4j Browser           {browser}  ({bolt}, user neo4j)")
        lines.append(f"  Neo4j password          in {settings.data.resolve() / PASSWORD_FILE}")
    if service.intake:
        spark = spark_settings(settings.url, with_token=service.callers.required())
        lines += ["", "Spark settings, as `upriver spark-settings` prints them (Spark 3 takes _2.12):", ""]
        lines += [f"  {line}" for line in as_properties(spark)]
    print(*lines, "", sep="\n", flush=True)
