"""Starts the parts that a role needs, in order, serves until told to stop, and stops them in reverse."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

import uvicorn

from collector.app import preparing, pruning
from collector.app.data_folder import URL_FILE, locked, note_places
from collector.app.graphs import Graphs
from collector.app.running_graph import Runtime, external_address
from collector.app.service import Service
from collector.app.serving import http_config, tune_interpreter
from collector.app.supervisor import Supervisor
from collector.auth.callers import Callers
from collector.config import event_loop, logs
from collector.config.settings import Settings
from collector.ingest.intake import Intake
from collector.journal import format
from collector.journal.writer import JournalWriter
from collector.mounts import application_with_mounts
from collector.queries.context import Stores
from graph.database import Database
from graph.embedded.server import port_advice
from model.errors import InvalidError, UnavailableError, UpriverError

log = logging.getLogger("upriver")

LEFTOVER_THREADS_SECONDS = 2

T = TypeVar("T")
Announce = Callable[[Service], None]
FindRuntime = Callable[[Settings], Runtime]


def serve(reload_settings: Callable[[], Settings], find_runtime: FindRuntime, announce: Announce) -> None:
    service = _begin(reload_settings)
    settings = service.settings
    with suppress(KeyboardInterrupt), _folder(settings), _bound(settings) as listener:
        runtime = find_runtime(settings) if settings.manages_neo4j else None
        event_loop.run(_until_signalled(_run(service, runtime, listener, announce)))


def prepare(load_settings: Callable[[], Settings], find_runtime: FindRuntime) -> str:
    """Returns what to tell the user."""
    settings = _begin(load_settings).settings
    if settings.role != "collector":
        raise UpriverError(f"a {settings.role} has no graph of its own to prepare")
    runtime = find_runtime(settings) if settings.manages_neo4j else None
    if not (outcome := event_loop.run(_until_signalled(preparing.prepare(settings, runtime)))):
        raise UpriverError("stopped before the graph was whole; the same command goes on from there")
    return outcome


def _begin(load_settings: Callable[[], Settings]) -> Service:
    settings = load_settings()
    logs.configure(settings.log_level, as_json=settings.log_json)
    _check(service := Service(settings, Callers(settings), load_settings))
    # Until the event loop takes over, SIGTERM ends a download just as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return service


def _check(service: Service) -> None:
    settings = service.settings
    if os.name != "posix":
        raise UpriverError("`serve` needs Linux or macOS; on Windows, run it under WSL or in a container")
    if not (settings.on_loopback or service.callers.required() or settings.allow_anonymous):
        raise UpriverError(
            f"listening on {settings.host} would let anyone in; set UPRIVER_TOKEN, run `upriver token create`, "
            "or say --allow-anonymous"
        )
    _check_kafka(settings)
    if settings.role == "reader" and not settings.neo4j_url:
        raise UpriverError("a reader needs --neo4j-url")
    if settings.neo4j_url and not settings.neo4j_url.lower().startswith(("bolt", "neo4j")):
        raise UpriverError("--neo4j-url is not a Neo4j address: it must start with bolt:// or neo4j://")
    if settings.manages_neo4j and len({settings.port, settings.bolt_port, settings.browser_port}) < 3:
        raise InvalidError("--port, --bolt-port and --browser-port must differ")
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise UpriverError("--tls-cert and --tls-key go together")


def _check_kafka(settings: Settings) -> None:
    if settings.role == "gateway" and not settings.kafka:
        raise UpriverError("a gateway needs --kafka")
    if settings.kafka_edits_topic and (not settings.kafka or settings.kafka_edits_topic == settings.kafka_topic):
        raise UpriverError("--kafka-edits-topic needs --kafka, and must not be the topic that producers write to")
    if settings.kafka and settings.role != "reader":
        if not find_spec("confluent_kafka"):
            raise UpriverError("--kafka needs the confluent-kafka package, which this installation was made without")
        from collector.kafka.clients import check_options

        check_options(settings)


@contextmanager
def _folder(settings: Settings) -> Iterator[None]:
    if settings.role != "collector":
        yield
        return
    with locked(settings.data):
        try:
            yield
        finally:
            (settings.data / URL_FILE).unlink(missing_ok=True)


def _bound(settings: Settings) -> socket.socket:
    """Takes the port at once, so that one in use is found before the slow steps. Listening comes last."""
    with _explaining_the_port(settings):
        addresses = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = addresses[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    return listener


@contextmanager
def _explaining_the_port(settings: Settings) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UpriverError(
            f"cannot listen on {settings.host}, port {settings.port}: {error.strerror}; choose another with --port"
            + port_advice(settings.port)
        ) from None


async def _until_signalled(work: Coroutine[Any, Any, T]) -> T | None:
    task, result = asyncio.create_task(work), None
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # A second signal must not cut the first one's clean-up short.
        asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
    with suppress(asyncio.CancelledError):
        result = await task
    # Everything is stored and stopped. A thread that still waits for a frozen Neo4j must not keep the process.
    leaving = threading.Timer(LEFTOVER_THREADS_SECONDS, os._exit, [0])
    leaving.daemon = True
    leaving.start()
    return result


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


async def _run(service: Service, runtime: Runtime | None, listener: socket.socket, announce: Announce) -> None:
    settings = service.settings
    server = _Server(_server_config(service))
    async with AsyncExitStack() as stack:
        if settings.role == "gateway":
            from collector.kafka.publisher import Publisher

            service.topic = publisher = Publisher(settings)
            await stack.enter_async_context(service.background.running("kafka watch", publisher.keep_watching))
            service.intake = Intake(publisher, settings)
        elif settings.role == "reader":
            await _start_reader(stack, service)
        else:
            await _start_collector(stack, service, runtime)

        # A server that was starting at the same time could bind the port too.
        with _explaining_the_port(settings):
            listener.listen()
        serving = asyncio.create_task(server.serve([listener]))
        stack.push_async_callback(_stop_server, server, serving)
        while not (server.started or serving.done()):
            await asyncio.sleep(0.01)
        tune_interpreter()
        announce(service)
        await asyncio.shield(serving)


def _server_config(service: Service) -> uvicorn.Config:
    settings = service.settings
    config = http_config(application_with_mounts(service), ssl_certfile=settings.tls_cert, ssl_keyfile=settings.tls_key)
    try:
        config.load()
    except OSError as error:
        raise UpriverError(
            f"{settings.tls_cert} and {settings.tls_key} are no usable certificate and key: {error}"
        ) from None
    return config


async def _stop_server(server: uvicorn.Server, serving: asyncio.Task[None]) -> None:
    server.should_exit = True
    await serving


async def _start_reader(stack: AsyncExitStack, service: Service) -> None:
    settings = service.settings
    stack.callback((database := Database(external_address(settings))).close)
    with suppress(UnavailableError):
        await asyncio.to_thread(database.check_server)
    service.read_from(Stores(database, None, settings.conventions, settings.forget_uses_after))


async def _start_collector(stack: AsyncExitStack, service: Service, runtime: Runtime | None) -> None:
    settings, kafka = service.settings, None
    service.journal = journal = JournalWriter(settings.data / format.FILE)
    stack.push_async_callback(journal.close)
    service.intake = Intake(journal, settings)
    if settings.kafka:
        from collector.kafka.topics import Topics

        service.topic = kafka = Topics(settings, journal, service.intake)
        stack.push_async_callback(kafka.close)
        service.intake = kafka.intake

    def connect(projector: Supervisor) -> None:
        projector.is_telling = lambda: projector is graphs.in_use.projector and (not kafka or kafka.is_our_turn())
        if kafka:
            projector.is_replaying, projector.on_told = kafka.is_replaying, kafka.tell

    service.graphs = graphs = Graphs(settings, runtime, journal, on_switch=service.read_from, connect=connect)
    stack.push_async_callback(graphs.stop)
    await graphs.start()

    for name, work in kafka.work.items() if kafka else ():
        await stack.enter_async_context(service.background.running(name, work))
    if settings.demo:
        from collector.demo import load_demo

        await load_demo(service)
    if settings.retention:
        keep = partial(pruning.keep_retention, service, settings.retention)
        await stack.enter_async_context(service.background.running("retention", keep))
    note_places(settings)
    (settings.data / URL_FILE).write_text(settings.url)
