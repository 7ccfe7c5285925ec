"""What a token that is limited to namespaces may see and send.

Of a hidden thing, no column, member, tag, owner or exposure is named. A hidden lookalike is left out of pages and
graphs, but impact and the check still cross it as a doubt. A failed test is listed only if both its dataset and its job
are visible. Lists of runs never show errors.

Of an input outside its namespaces, a sender's read counts, with its version, partitions and statistics. The input's
schema and symlinks serve only to understand that run, and its other facets are ignored. A file or a mount that leads
outside joins no names, SQL that changes a table outside is no write, and a `*` from one gives only the columns that the
event lists. An event with the id of another team's run is stored, and changes nothing.
"""

import hmac
import secrets
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, cast

import msgspec

from model.datasets.conventions import wildcard
from model.datasets.names import plain_namespace
from model.events.event import Event

T = TypeVar("T")

# Free text can name a hidden dataset in ways that no filter would catch.
_FREE_TEXT: dict[str, Any] = {
    **dict.fromkeys(("expression", "function", "sql", "stackTrace", "detail", "command")),
    "warnings": [],
    "facets": {},
    "jobFacets": {},
}
# All that a hidden thing keeps: its place in the answer.
_HARMLESS = frozenset(
    {"effect", "possible", "distance", "path", "job", "mode", "status", "confirmed", "verdict", "kind"}
)
_REASONS = {
    "gap": "the lineage of a column is unknown here",
    "lookalike": "another name may be the same dataset",
    "cut": "the lineage goes on beyond the depth or the limit",
    "lapsed": "a job needed this, and its latest run did not",
    "clock": "a run from the future has replaced what needs this",
    "incomplete": "the graph does not have all events yet",
}
_SALT = secrets.token_bytes(16)


class Scope:
    """One serves one request, and remembers whether anything was kept from it."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._patterns = [pattern if "*" in pattern else plain_namespace(pattern) for pattern in patterns]
        self.limited = bool(patterns)
        self._concealed = False

    def allows(self, namespace: str) -> bool:
        plainly = plain_namespace(namespace)
        return not self.limited or any(wildcard(pattern).fullmatch(plainly) for pattern in self._patterns)

    def regex(self, only: str | None = None) -> str | None:
        """The allowed namespaces, or the one asked for, for Cypher's `=~`."""
        if only is not None:
            return "|".join(map(_literal, {only, plain_namespace(only)})) if self.allows(only) else "(?!)"
        return "|".join("(?s:" + ".*".join(map(_literal, p.split("*"))) + ")" for p in self._patterns) or None

    def hides_any(self, value: Any) -> bool:
        return self.limited and not self.shows(all(map(self.allows, _namespaces(value))))

    def shows(self, allowed: bool) -> bool:
        """What is left out of an answer passes through here, so that the answer can say `concealed`."""
        self._concealed |= not allowed
        return allowed

    def forbidden_in(self, event: Event) -> str | None:
        """A sender may read from anywhere, but may only describe, write and give names to its own things."""
        return next((name.namespace for name in event.reported_on() if not self.allows(name.namespace)), None)

    def conceal(self, answer: T) -> T:
        """Hidden things stay in their places without their names, so that no answer looks emptier than it is."""
        if not self.limited:
            return answer
        plainly = msgspec.json.decode(msgspec.json.encode(answer))
        return cast("T", self.marked(self._conceal(plainly, self.hides_any(plainly))))

    def marked(self, answer: dict[str, Any]) -> dict[str, Any]:
        return answer | {"concealed": True} if self._concealed else answer

    def _conceal(self, value: Any, drop_text: bool) -> Any:
        if isinstance(value, list):
            return [self._conceal(member, drop_text) for member in value]
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("namespace"), str) and not self.allows(value["namespace"]):
            return self._unnamed(value, value["namespace"]) | {"namespace": ""}
        if _is_exposure(value) and self.hides_any(value["path"][-1:]):
            return self._unnamed(value, "exposure")
        return {key: self._conceal(member, drop_text) for key, member in self._censored(value, drop_text).items()}

    def _censored(self, thing: dict[str, Any], drop_text: bool) -> dict[str, Any]:
        """A visible thing, without those of its members that could tell of hidden ones."""
        shown = {key: _FREE_TEXT[key] if drop_text and key in _FREE_TEXT else member for key, member in thing.items()}
        if shown.get("expression") != thing.get("expression"):
            shown["withheld"] = True
        if isinstance(aliases := shown.get("aliases"), list):
            shown["aliases"] = [alias for alias in aliases if not self.hides_any(alias)]
        if "runId" in shown and "source" in shown and self.hides_any(shown.get("job")):
            shown["runId"] = None
        # Only a run's own page, which has `inputs`, was checked for what its error may be about.
        if shown.get("error") and "state" in shown and not self.shows("inputs" in shown and not drop_text):
            shown["error"] = None
        if _is_doubt(shown) and (drop_text or shown["kind"] == "lookalike"):
            shown["reason"] = _REASONS.get(shown["kind"], "the reason may name something outside your namespaces")
        return shown

    def _unnamed(self, thing: dict[str, Any], namespace: str) -> dict[str, Any]:
        blank: dict[str, Any] = {
            key: self._conceal(member, True) if key in _HARMLESS else [] if isinstance(member, list) else None
            for key, member in thing.items()
        }
        blank |= {"name": _pseudonym(namespace, thing.get("name")), "hidden": True}
        if thing.get("column") is not None:
            blank["column"] = _pseudonym(namespace, thing.get("name"), thing["column"])
        return blank | ({"reason": "hidden"} if "reason" in thing else {})


def _is_exposure(thing: dict[str, Any]) -> bool:
    """It has no namespace of its own, and counts by the table that it uses."""
    return "url" in thing and "namespace" not in thing and isinstance(thing.get("path"), list)


def _is_doubt(thing: dict[str, Any]) -> bool:
    return isinstance(thing.get("kind"), str) and "reason" in thing and "at" in thing


def _pseudonym(*parts: object) -> str:
    return "hidden-" + hmac.digest(_SALT, msgspec.json.encode(parts), "sha256").hex()[:12]


def _literal(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def _namespaces(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            if isinstance(value.get("namespace"), str):
                yield value["namespace"]
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
