"""The connection to Neo4j, and the one way that answers are read from it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, LiteralString, NamedTuple

import neo4j
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError, ServiceUnavailable, SessionExpired

from model.errors import TooLargeError, UnavailableError, UpriverError

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)
_TOO_SLOW = "the question took longer than `max_query_seconds`; ask for less depth, a shorter span or a smaller limit"


class Address(NamedTuple):
    url: str
    user: str
    password: str
    database: str


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Bounds all the queries that one answer takes, together."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


class Database:
    def __init__(self, address: Address) -> None:
        self.address = address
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

    def session(self, mode: str = neo4j.WRITE_ACCESS) -> neo4j.Session:
        return self._driver.session(database=self.address.database, default_access_mode=mode, fetch_size=-1)

    def check_login(self) -> None:
        """A wrong password or database will not mend by waiting, unlike a server that is down."""
        try:
            with self.session(neo4j.READ_ACCESS) as session:
                session.run("RETURN 1").consume()
        except AuthError:
            raise UpriverError(f"Neo4j at {self.address.url} refused the password of {self.address.user}") from None
        except (Neo4jError, DriverError, ValueError) as error:
            if getattr(error, "code", None) == "Neo.ClientError.Database.DatabaseNotFound":
                raise UpriverError(f"Neo4j at {self.address.url} has no database {self.address.database}") from None
            raise UnavailableError(f"Neo4j at {self.address.url} cannot be reached") from error

    def rows(self, statement: LiteralString, **parameters: Any) -> list[Any]:
        """Runs a statement that returns one collected list: the driver takes far longer over as many records."""
        try:
            try:
                return self._rows(statement, parameters)
            except (ServiceUnavailable, SessionExpired):
                # The pooled connection may be from before a restart of the server.
                return self._rows(statement, parameters)
        except Neo4jError as error:
            if "TransactionTimedOut" in (error.code or ""):
                raise TooLargeError(_TOO_SLOW) from None
            if (error.code or "").startswith("Neo.ClientError.Statement"):
                raise
            raise UnavailableError(f"Neo4j cannot answer now: {error.code}") from error
        except (DriverError, OSError) as error:
            raise UnavailableError("Neo4j is down; events are still being stored") from error

    def _rows(self, statement: LiteralString, parameters: dict[str, Any]) -> list[Any]:
        deadline = _deadline.get()
        left = None if deadline is None else deadline - time.monotonic()
        if left is not None and left <= 0.001:
            raise TooLargeError(_TOO_SLOW)
        with self.session(neo4j.READ_ACCESS) as session:
            record = session.run(neo4j.Query(statement, timeout=left), parameters).single()
            return record[0] if record else []
