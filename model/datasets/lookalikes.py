"""Names that may be one dataset. Nothing is joined by guessing; these are only pointed out.

Hosts may be one machine if one is a loopback name, if one is an address and the other a name, or if one is the other
without its domain. So may Kafka brokers that differ only in their number, lists of hosts that overlap, and a host
called `null` and any other.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from model.datasets.names import Name, is_path, plain_namespace

_THIS_MACHINE = re.compile(r"localhost(\.localdomain)?|127(\.\d+){3}|0\.0\.0\.0|\[[0:]+1?\]|host\.docker\.internal")
_ADDRESS = re.compile(r"\d+(\.\d+){3}|\[.*\]")
_SERVER = re.compile(
    r"(?P<scheme>[^:/]+)://(?:[^/@;?]*@(?=[^/]*:\d))?(?P<hosts>[^/;?]*)(?:/(?P<path>[^;?]*))?(?P<properties>.*)",
    re.DOTALL,
)
_HOST = re.compile(r"(.*?)(?::(\d+))?", re.DOTALL)
_BARE = re.compile(r"[\w.-]+:\d{2,5}")
_DATABASE = re.compile(r"[;?&](?:database(?:name)?|db(?:name)?)=([^;&]+)", re.IGNORECASE)
_NO_HOST = ("", "null", "none")
_NOT_HOSTS = ("s3", "gs", "abfss", "wasbs", "oss", "cos", "r2", "duckdb")


class Server(NamedTuple):
    """The scheme is empty where a namespace is only a host and a port."""

    scheme: str
    hosts: tuple[tuple[str, str | None], ...] = ()  # each with its port


class _Parts(NamedTuple):
    """A table's name in its parts, from the database on. Any other name is one part, in which case matters."""

    server: Server
    parts: tuple[str, ...]
    is_table: bool


def _readings(name: Name) -> Iterator[_Parts]:
    """A name without a scheme may be a topic's or a table's."""
    server, database = _server(name.namespace)
    is_table = not (is_path(name) or server.scheme == "kafka")
    if not (is_table and server.scheme):
        yield _Parts(server, (f"{database}/{name.name}",), is_table=False)
    if is_table:
        parts = f"{database}.{name.name}".lower().replace("/", ".").replace("`", "").replace('"', "").split(".")
        yield _Parts(server, tuple(filter(None, parts)) or ("",), is_table=True)


@lru_cache(maxsize=4096)
def _server(namespace: str) -> tuple[Server, str]:
    """And the database, if a namespace holds one. A JDBC address may have it among its properties."""
    if _BARE.fullmatch(namespace):
        return Server("", _hosts(namespace.lower())), ""
    url = _SERVER.fullmatch(plain_namespace(namespace.removeprefix("jdbc:")))
    if not url or url["scheme"] in _NOT_HOSTS:
        return Server(namespace), ""
    database = _DATABASE.search(url["properties"])
    return Server(url["scheme"], _hosts(url["hosts"])), url["path"] or (database[1] if database else "")


def _hosts(listed: str) -> tuple[tuple[str, str | None], ...]:
    return tuple((host[1], host[2]) for host in map(_HOST.fullmatch, listed.split(",")) if host)


@lru_cache(maxsize=65_536)
def _why_one_server(one: Server, other: Server) -> str | None:
    if not (one.scheme and other.scheme):
        return "one name lacks the scheme" if set(one.hosts) & set(other.hosts) else None
    if one.scheme != other.scheme:
        return None
    if set(one.hosts) & set(other.hosts):
        return "the lists of hosts overlap"
    if any(host in _NO_HOST for host, _ in (*one.hosts, *other.hosts)):
        return "one name lacks the host"
    pairs = (
        (a, b)
        for a, port in one.hosts
        for b, other_port in other.hosts
        if port == other_port or not (port and other_port)
    )
    return next(filter(None, (_why_one_host(pair, one.scheme) for pair in pairs)), None)


def _why_one_host(hosts: tuple[str, str], scheme: str) -> str | None:
    """By their names alone two hosts are two servers, or else every staging table would look like production's."""
    short, long = sorted(hosts, key=len)
    if short == long:
        return "one name lacks the port"
    if all(map(_THIS_MACHINE.fullmatch, hosts)):
        return f"{short} and {long} are the same machine"
    addresses = [bool(_ADDRESS.fullmatch(host) or _THIS_MACHINE.fullmatch(host)) for host in hosts]
    if any(addresses):
        local = any(map(_THIS_MACHINE.fullmatch, hosts))
        return f"{short} and {long} may be the same machine" if local or not all(addresses) else None
    # Producers name a cluster after whichever broker they were given first.
    if scheme == "kafka" and _without_number(short) == _without_number(long):
        return f"{short} and {long} may be brokers of one cluster"
    return f"{short} may be short for {long}" if long.startswith(f"{short}.") else None


def _without_number(host: str) -> tuple[str, str]:
    first, _, domain = host.partition(".")
    return first.rstrip("0123456789"), domain


def _leaves_out(short: tuple[str, ...], long: tuple[str, ...]) -> bool:
    rest = iter(long)
    return all(part in rest for part in short)


class Lookalikes:
    """All the names of many datasets, arranged so that one dataset's lookalikes are found without a scan."""

    def __init__(self) -> None:
        # By last part, then by server and number of parts, then by all the parts: each name with its dataset.
        self._names: dict[str, dict[tuple[Server, int], dict[tuple[str, ...], dict[Name, Name]]]] = defaultdict(dict)

    def add(self, dataset: Name, aliases: Iterable[Name]) -> None:
        for name in (dataset, *aliases):
            for server, parts, _ in _readings(name):
                self._names[parts[-1]].setdefault((server, len(parts)), {}).setdefault(parts, {})[name] = dataset

    def remove(self, dataset: Name, aliases: Iterable[Name]) -> None:
        for name in (dataset, *aliases):
            for server, parts, _ in _readings(name):
                if (alike := self._names[parts[-1]][server, len(parts)][parts]).get(name) == dataset:
                    del alike[name]

    def of(self, dataset: Name, aliases: Iterable[Name]) -> dict[Name, tuple[Name, Name, str]]:
        """For each other dataset, the two names that look alike, and why."""
        found: dict[Name, tuple[Name, Name, str]] = {}
        for name in (dataset, *aliases):
            for other_name, other, reason in chain.from_iterable(map(self._like, _readings(name))):
                if other != dataset:
                    found.setdefault(other, (name, other_name, reason))
        return dict(sorted(found.items()))

    def namesakes(self, dataset: Name, aliases: Iterable[Name]) -> dict[Name, tuple[Name, Name]]:
        """For each table of the same qualified name on another host of the same kind, the two names."""
        found: dict[Name, tuple[Name, Name]] = {}
        for name in (dataset, *aliases):
            for server, parts, _ in (each for each in _readings(name) if len(each.parts) > 1 and each.server.hosts):
                for (other_server, _), by_parts in self._names.get(parts[-1], {}).items():
                    if other_server != server and other_server.scheme == server.scheme:
                        found |= {other: (name, its) for its, other in sorted(by_parts.get(parts, {}).items())}
        return {other: names for other, names in sorted(found.items()) if other != dataset}

    def _like(self, reading: _Parts) -> Iterator[tuple[Name, Name, str]]:
        server, parts, is_table = reading
        for (other_server, length), by_parts in self._names.get(parts[-1], {}).items():
            hosts = "" if other_server == server else _why_one_server(server, other_server)
            if hosts is None or (length != len(parts) and not is_table):
                continue
            if length == len(parts):
                reason = hosts or "the names differ only in spelling"
                yield from ((*pair, reason) for pair in sorted(by_parts.get(parts, {}).items()))
                continue
            reason = ", and ".join(filter(None, [hosts, "one name lacks its database or schema"]))
            for other_parts, names in by_parts.items():
                if _leaves_out(*sorted((parts, other_parts), key=len)):
                    yield from ((*pair, reason) for pair in sorted(names.items()))
