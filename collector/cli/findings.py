"""How a command that looks at another system sends what has changed there, and ends what is gone.

The collector remembers the last look, as a facet of one job for each source. So the command keeps no state, and may run
from any machine.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec

from collector.cli.admin import follow_graph
from collector.cli.client import Client
from collector.cli.transfer import sending
from collector.ingest.files import Entry
from model.datasets.names import Name, key_of
from model.errors import NotFoundError
from model.readers import findings
from model.readers.findings import Json
from model.times import instant, now, rfc3339

_LIST_FACET = "upriver_findings"
_UNSURE = "?"


class _Sent(NamedTuple):
    """A run has no `time`, since nothing ends it but the clock."""

    digest: str
    time: int


class Source:
    """`name` is that of the job which holds the list. Reading it takes the `read` role."""

    def __init__(self, client: Client, name: Name, integration: str) -> None:
        self._client, self._name, self._integration = client, name, integration
        follow_graph(client)
        try:
            listed = client.get("/job", namespace=name.namespace, name=name.name)["facets"].get(_LIST_FACET, {})
        except NotFoundError:
            listed = {}
        entries = (entry.split(" ") for entry in listed.get("findings", ()))
        self._sent = {identity: _Sent(digest, int(time)) for identity, digest, time in entries}
        # Another machine's clock may have been ahead of this one.
        self._time = max(now(), instant(listed["time"]) + 2 if listed else 0)

    def earlier(self) -> dict[str, Json]:
        """The job and dataset events of the findings that stand, by key."""
        return {findings.mark_of(event)["name"]: event for event in self._events(self._sent).values()}

    def send(
        self,
        found: Mapping[str, Json],
        *,
        wait: bool,
        ending: Callable[[Json], Json | None] = findings.ending,
    ) -> int:
        """`ending` gets the event of each finding that is gone, and keeps it by returning None. Counts the ended."""
        time, keys = self._time, {findings.identity(key): key for key in found}
        fresh = {identity: self._entry(found[key]) for identity, key in keys.items()}
        changed = {i: sent for i, sent in fresh.items() if i not in self._sent or self._sent[i].digest != sent.digest}
        gone = self._events(self._sent.keys() - keys.keys())
        endings = {identity: end for identity, event in gone.items() if (end := ending(event))}
        after = {i: sent for i, sent in self._sent.items() if i in keys or (i in gone and i not in endings)} | changed
        events = [findings.marked(found[keys[identity]], keys[identity]) for identity in changed]
        events += [findings.marked(end, findings.mark_of(gone[i])["name"], gone=True) for i, end in endings.items()]
        with sending(self._client, wait) as sender:
            sender.count_stored(len(fresh) - len(changed))
            if events:
                # If the command is stopped halfway, the next one sends all of these again.
                touched = {i: _Sent(_UNSURE, (self._sent.get(i) or changed[i]).time) for i in (*changed, *endings)}
                sender.send_all(self._list(self._sent | touched, time - 1))
                sender.send_all(entries(findings.as_event(event, time) for event in events))
                sender.send_all(() if sender.has_faults else self._list(after, time))
        return len(endings)

    def _entry(self, finding: Json) -> _Sent:
        return _Sent(f"{key_of(finding):x}", 0 if "run" in finding else self._time)

    def _events(self, identities: Collection[str]) -> dict[str, Json]:
        found: dict[str, Json] = {}
        for time in sorted({self._sent[identity].time for identity in identities} - {0}):
            moment = rfc3339(time)
            with self._client.stream("GET", "/export", since=moment, until=moment, type=["JOB", "DATASET"]) as reply:
                for event in map(msgspec.json.decode, reply.read().splitlines()):
                    if (identity := findings.mark_of(event).get("id", "")) in identities:
                        found |= {identity: event} if self._sent[identity].time == time else {}
        return found

    def _list(self, sent: Mapping[str, _Sent], time: int) -> Iterator[Entry]:
        listed = [f"{identity} {digest} {since}" for identity, (digest, since) in sorted(sent.items())]
        facets = {_LIST_FACET: findings.facet(time=rfc3339(time), findings=listed)}
        job = findings.job(self._name, self._integration, "IMPORT", **facets)
        return entries([findings.as_event({"job": job}, time)])


def known_tables(client: Client, namespace: str) -> Iterator[str]:
    """Under every name that they have in a namespace, but for those that were dropped."""
    page: Json = {"next": None}
    while page := client.get("/datasets", namespace=namespace, limit=1000, cursor=page["next"]):
        names = (name for item in page["items"] if not item["dropped"] for name in (item, *item["aliases"]))
        yield from (name["name"] for name in names if name["namespace"] == namespace)
        if not page["next"]:
            return


def entries(events: Iterable[Json]) -> Iterator[Entry]:
    for event in events:
        yield Entry((event.get("job") or event["dataset"])["name"], "event", msgspec.json.encode(event))
