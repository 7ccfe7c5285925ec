"""A port that stays the same while the Neo4j behind it is replaced. A Neo4j takes far too long to move to another."""

import asyncio
from contextlib import closing, suppress
from typing import Self

from graph.embedded.home import LOOPBACK

CHUNK = 2**16


class Forwarder:
    def __init__(self, port: int) -> None:
        self.port, self._target = port, 0
        self._connections: set[asyncio.StreamWriter] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._serve, LOOPBACK, self.port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        self.lead_to(0)

    def lead_to(self, port: int) -> None:
        """Cuts the open connections, so that nobody goes on reading a graph that stands still."""
        self._target = port
        for connection in list(self._connections):
            connection.transport.abort()

    async def _serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        self._connections.add(client)
        try:
            with suppress(OSError), closing(client):
                replies, server = await asyncio.open_connection(LOOPBACK, self._target)
                await asyncio.gather(_copy(requests, server), _copy(replies, client))
        finally:
            self._connections.discard(client)


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError), closing(sink):
        while (chunk := await source.read(CHUNK)) and not sink.is_closing():
            sink.write(chunk)
            await sink.drain()
