"""The connection to Neo4j, and the one way that answers are read from it."""

import re
from typing import Any, LiteralString, NamedTuple

import neo4j
from neo4j.api import BookmarkManager
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError, ServiceUnavailable, SessionExpired

from model import deadline
from model.errors import UnavailableError, UpriverError

# The first release with `CALL (x) { ... }`, which our statements use.
OLDEST_NEO4J = (5, 23)


class TornReadError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("the graph changed while it was being read; ask again")


class Address(NamedTuple):
    url: str
    user: str
    password: str
    database: str


class Database:
    def __init__(self, address: Address) -> None:
        self.address = address
        # Reads that are routed may go to any member of a cluster. A bookmark makes it catch up with what was seen.
        self._is_routed = address.url.lower().startswith("neo4j")
        self._forget_bookmarks()
        try:
            self._driver = neo4j.GraphDatabase.driver(
                address.url,
                auth=(address.user, address.password),
                connection_timeout=3,
                connection_acquisition_timeout=5,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (ConfigurationError, ValueError) as error:
            raise UpriverError(f"--neo4j-url is not a Neo4j address: {error}") from None

    def close(self) -> None:
        self._driver.close()

    def _forget_bookmarks(self) -> None:
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager() if self._is_routed else None

    def catch_up(self) -> None:
        """Later reads see all that has been written by now. The leader is asked, for its bookmark."""
        if self._is_routed:
            self._read("RETURN []", {}, neo4j.WRITE_ACCESS)

    def session(self, mode: str = neo4j.WRITE_ACCESS, bookmarks: BookmarkManager | None = None) -> neo4j.Session:
        return self._driver.session(
            database=self.address.database, default_access_mode=mode, fetch_size=-1, bookmark_manager=bookmarks
        )

    def ping(self) -> None:
        """One exchange with the server, which runs no query and so does not wait for any."""
        self._driver.verify_connectivity()

    def check_server(self) -> None:
        """A wrong password, database or version will not mend by waiting, unlike a server that is down."""
        url = self.address.url
        try:
            with self.session(neo4j.READ_ACCESS) as session:
                agent = session.run("RETURN 1").consume().server.agent
        except AuthError:
            raise UpriverError(f"Neo4j at {url} refused the password of {self.address.user}") from None
        except ConfigurationError:
            # The driver cannot turn off the notifications of such a server, and so does not get as far as its name.
            raise self._too_old("older than 5.7") from None
        except (Neo4jError, DriverError, ValueError) as error:
            if getattr(error, "code", None) == "Neo.ClientError.Database.DatabaseNotFound":
                raise UpriverError(f"Neo4j at {url} has no database {self.address.database}") from None
            raise UnavailableError(f"Neo4j at {url} cannot be reached") from error
        if (version := re.match(r"Neo4j/(\d+)\.(\d+)", agent)) and (int(version[1]), int(version[2])) < OLDEST_NEO4J:
            raise self._too_old(f"version {agent.removeprefix('Neo4j/')}")

    def _too_old(self, found: str) -> UpriverError:
        needed = ".".join(map(str, OLDEST_NEO4J))
        return UpriverError(f"Neo4j at {self.address.url} is {found}, and Upriver needs {needed} or later")

    def rows(self, statement: LiteralString, **parameters: Any) -> list[Any]:
        """Runs a statement that returns one collected list: the driver takes far longer over as many records."""
        return self._read(statement, parameters, neo4j.READ_ACCESS)

    def _read(self, statement: LiteralString, parameters: dict[str, Any], mode: str) -> list[Any]:
        try:
            try:
                return self._rows(statement, parameters, mode)
            except (ServiceUnavailable, SessionExpired):
                # The pooled connection may be from before a restart of the server.
                return self._rows(statement, parameters, mode)
        except Neo4jError as error:
            if "Bookmark" in (error.code or ""):
                # A database that was restored may never get that far again.
                self._forget_bookmarks()
            if "TransactionTimedOut" in (error.code or ""):
                raise deadline.OutOfTimeError from None
            if (error.code or "").startswith("Neo.ClientError.Statement"):
                raise
            raise UnavailableError(f"Neo4j cannot answer now: {error.code}") from error
        except (DriverError, OSError) as error:
            raise UnavailableError("Neo4j is down; events are still being stored") from error

    def _rows(self, statement: LiteralString, parameters: dict[str, Any], mode: str) -> list[Any]:
        # To Neo4j, a time-out of 0 ms is none at all.
        if (left := deadline.seconds_left()) is not None and left <= 0.001:
            raise deadline.OutOfTimeError
        with self.session(mode, self._bookmarks) as session:
            record = session.run(neo4j.Query(statement, timeout=left), parameters).single()
            return record[0] if record else []
