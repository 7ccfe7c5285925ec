"""Waits for a question's answer, but no longer than its caller does, its time lasts, or Neo4j shows life."""

import asyncio
import threading

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from collector.api.bodies import replaying
from collector.app.graph_watch import SILENT
from collector.app.service import Service
from model.deadline import OutOfTimeError
from model.errors import UnavailableError

CATCH_UP_SECONDS = 10


async def await_answer(app: ASGIApp, service: Service, scope: Scope, receive: Receive, send: Send) -> None:
    """The limits hold until the response begins, so an export streams for as long as its caller reads."""
    # The thread that works on the question cannot be cancelled. It sees this at its next `deadline.check`.
    abandoned = scope["abandoned"] = threading.Event()
    body = (await receive()).get("body", b"")
    if scope["path"].endswith("/export") and scope["token"] and scope["token"].namespaces:
        await _catch_up(service)
    departure = asyncio.ensure_future(_departure(receive))
    giving_up = asyncio.create_task(_give_up(service))

    async def respond(message: Message) -> None:
        giving_up.cancel()
        await send(message)

    answering = asyncio.ensure_future(app(scope, replaying(body, lambda: asyncio.shield(departure)), respond))
    giving_up.add_done_callback(lambda _: giving_up.cancelled() or answering.cancel())
    try:
        with service.asking():
            await asyncio.wait([answering, departure], return_when=asyncio.FIRST_COMPLETED)
        if giving_up.done() and not giving_up.cancelled():
            giving_up.result()
        if answering.done():
            answering.result()
    finally:
        abandoned.set()
        for task in (answering, departure, giving_up):
            task.cancel()


async def _catch_up(service: Service) -> None:
    """The graph says which events a limited token may see, so its export would lack those still on their way."""
    graphs, journal = service.graphs, service.journal
    is_whole = graphs and graphs.in_use.projector.progress.whole
    if graphs and journal and is_whole and not await graphs.reach(journal.last, CATCH_UP_SECONDS):
        raise UnavailableError("the graph does not have all events yet; ask again soon")


async def _departure(receive: Receive) -> Message:
    """Even a GET's empty body may come in several messages."""
    while (message := await receive())["type"] != "http.disconnect":
        pass
    return message


async def _give_up(service: Service) -> None:
    try:
        async with asyncio.timeout(service.settings.max_query_seconds):
            await (service.graph_watch.silence() if service.graph_watch else asyncio.Event().wait())
    except TimeoutError:
        raise OutOfTimeError from None
    raise UnavailableError(SILENT)
