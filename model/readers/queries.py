"""Queries of one shape are one job, whose latest run says how often they ran, and who ran them."""

from collections import Counter
from dataclasses import dataclass, field

from model.datasets.names import Name, key_of
from model.readers import findings
from model.readers.findings import Json
from model.times import ALWAYS

MOST_USERS = 20


@dataclass(slots=True)
class Tally:
    """`latest` is a time and a user. The order in which queries are counted makes no difference."""

    text: str
    users: Counter[str] = field(default_factory=Counter)
    latest: tuple[int, str] = (ALWAYS, "")

    def count(self, text: str, user: str, time: int, times: int = 1) -> None:
        self.users[user] += times
        if (time, user) > self.latest:
            self.latest = (time, user)
        if text < self.text:
            self.text = text

    def take(self, other: "Tally") -> None:
        self.users += other.users
        self.text, self.latest = min(self.text, other.text), max(self.latest, other.latest)


def query_name(namespace: str, *identity: object) -> Name:
    return Name(namespace, f"query.{key_of(*identity):016x}"[:18])


def query_run(name: Name, integration: str, tally: Tally, sql: str, dialect: str) -> Json:
    """Those who ran it are its owners, and so are among those whom impact says to tell."""
    users = sorted((-count, user) for user, count in tally.users.items() if user)[:MOST_USERS]
    counted = findings.facet(
        count=tally.users.total(),
        user=tally.latest[1] or None,
        users=[{"name": user, "count": -count} for count, user in users],
    )
    owners = findings.owned_by(sorted(user for _, user in users))
    facets = {"sql": findings.facet(query=sql, dialect=dialect), "ownership": owners, "upriver_query": counted}
    return {"job": findings.job(name, integration, "QUERY", **facets), "run": {"facets": {"upriver_query": counted}}}
