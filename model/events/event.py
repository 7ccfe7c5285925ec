"""OpenLineage events: which ones are refused, and what the others say."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from model.cache import once_per_content
from model.datasets.conventions import within
from model.datasets.names import Name, locate, plain, run_id
from model.errors import InvalidError, TooLargeError
from model.events.edits import EDIT_FACET
from model.events.facets import Facet, Facets, dataset_facets, job_facets, run_facets, usage_facets, value_of
from model.times import instant

Kind = Literal["run", "job", "dataset"]
# Of two events at one instant, the later in this list counts as the later.
TYPES = ("START", "RUNNING", "OTHER", "COMPLETE", "ABORT", "FAIL")
SECTIONS = ("dataset", "inputs", "job", "outputs", "run")
Rank = tuple[int, int, bytes]  # time, place in TYPES, content hash

_PLACE_OF_TYPE = {name: place for place, name in enumerate(TYPES)}
_SURROGATE = re.compile("[\ud800-\udfff]")


class Heading(Struct):
    """What is checked before an event is stored."""

    kind: Kind
    time: int
    type: str
    run: str | None


class Dataset(Struct):
    """`all_facets` has those of this read or write too. It is `foreign` if its sender may only say that it read it."""

    received: Name
    name: Name
    partition: str | None
    facets: Facets
    all_facets: dict[str, Facet]
    links: list[tuple[Name, Name]]
    foreign: bool = False

    def only_read(self) -> "Dataset":
        of_the_read = {name: facet for name, facet in self.all_facets.items() if name in _OF_A_READ}
        return Dataset(self.received, self.name, self.partition, _NONE, of_the_read, [], foreign=True)


class Event(Struct):
    """A dataset event's dataset is its only output. `sender` holds the namespaces of a token that is limited."""

    kind: Kind
    rank: Rank
    type: str
    run: str | None
    job: Name | None
    producer: str
    run_facets: Facets
    job_facets: Facets
    inputs: list[Dataset]
    outputs: list[Dataset]
    warnings: tuple[str, ...]
    sender: tuple[str, ...] = ()

    @property
    def edit(self) -> Facet | None:
        """Only a job or dataset event carries one."""
        return None if self.run else (self.job_facets if self.job else self.outputs[0].facets).by_name.get(EDIT_FACET)

    def reported_on(self) -> Iterator[Name]:
        """What it describes, writes or gives names to, as opposed to what it only reads."""
        yield from filter(None, [self.job, *(value_of(self.job_facets.by_name, "lineage") or ())])
        for dataset in self.outputs:
            yield from (dataset.received, *(link for link, _ in dataset.links))
            if (lifecycle := value_of(dataset.all_facets, "lifecycleStateChange")) and lifecycle.previous:
                yield lifecycle.previous.as_name()


def symlinks(facets: Facets, name: Name) -> list[tuple[Name, Name]]:
    """The other names of a dataset, each plain and as received.

    A link to `/` would join a whole bucket, and the table names that Flink gives to topics are local to one job.
    """
    received = [link.as_name() for link in value_of(facets.by_name, "symlinks") or () if link.name]
    return [
        (plain(link), link)
        for link in received
        if not any(end.name == "/" or end.namespace.startswith("kafka://") for end in (name, plain(link)))
    ]


def decode(body: bytes) -> Any:
    try:
        try:
            return msgspec.json.decode(body)
        except ValueError:
            # Python's client can send NaN and Java's half a surrogate pair; only the standard library reads those.
            return json.loads(body)
    except RecursionError:
        raise TooLargeError("the body nests too deeply") from None
    except ValueError as error:
        raise InvalidError(f"the body is not JSON: {error}") from None


def check(event: Any) -> Heading:
    """Refuses only what cannot be placed: an event without a time, or a subject without a name."""
    if not isinstance(event, dict):
        raise InvalidError("the body must be one JSON object")
    try:
        time = instant(event["eventTime"])
    except (KeyError, TypeError, ValueError):
        raise InvalidError("eventTime is missing or is not an ISO 8601 time") from None
    run, job = event.get("run"), event.get("job")
    if run is None and job is None:
        if event.get("dataset") is None:
            raise InvalidError("an event needs a run and a job, a job, or a dataset")
        _require(event["dataset"], "name", "dataset")
        return Heading("dataset", time, "OTHER", None)
    identifier = None if run is None else run_id(_require(run, "runId", "run"))
    _require(job, "name", "job")
    return Heading("job" if run is None else "run", time, _type(event.get("eventType")), identifier)


def _require(holder: Any, member: str, place: str) -> str:
    if not isinstance(holder, dict) or not (text := _text(holder.get(member))):
        raise InvalidError(f"{place}.{member} is missing or empty")
    return text if text.isascii() else printable(text)


def printable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def _text(value: Any) -> str:
    return value if type(value) is str else str(value) if type(value) in (int, float) else ""


def _type(value: Any) -> str:
    named = _text(value).strip().upper()
    return named if named in _PLACE_OF_TYPE else "OTHER"


class _Named(Struct, rename="camel"):
    namespace: Any = None
    name: Any = None
    run_id: Any = None
    facets: Raw = Raw()
    input_facets: Raw = Raw()
    output_facets: Raw = Raw()

    def as_name(self) -> Name:
        return Name(_text(self.namespace) or "default", _text(self.name))


class _Envelope(Struct, rename="camel"):
    event_time: str
    event_type: Any = None
    producer: Any = None
    upriver_sender: Any = None
    dataset: Raw = Raw()
    inputs: Raw = Raw()
    job: Raw = Raw()
    outputs: Raw = Raw()
    run: Raw = Raw()


_envelope = msgspec.json.Decoder(_Envelope).decode
_named = msgspec.json.Decoder(_Named | None).decode
_listed = msgspec.json.Decoder(list[_Named | list[Any] | str | float | bool | None] | None).decode
_NONE = Facets()
# The last two serve only to understand the run's own SQL and plan.
_OF_A_READ = ("version", "inputStatistics", "subset", "schema", "symlinks")


def parse(body: bytes, digest: bytes, apart: Sequence[bytes] = (), time: int | None = None) -> Event:
    """Reads an event that passed `check`. Whatever it has in common with recent events is not read again.

    If its SECTIONS are at hand as bytes, they are given `apart`, in order, and `body` has any value in their place.
    """
    if not apart and b"\\ud" in body:
        body = msgspec.json.encode(json.loads(printable(json.dumps(json.loads(body), ensure_ascii=False))))
    envelope, given = _envelope(body), iter(apart)
    dataset, inputs, job, outputs, run = [
        (next(given) if apart else bytes(raw)) if raw else b"null"
        for raw in (envelope.dataset, envelope.inputs, envelope.job, envelope.outputs, envelope.run)
    ]
    (identifier, of_run), (name, of_job), event_type = _run(run), _job(job), _type(envelope.event_type)
    (read, warnings), (written, more) = (
        (_inputs(inputs), _outputs(outputs)) if name else (_inputs(b"null"), _outputs(b"[%b]" % dataset))
    )
    event = Event(
        "run" if identifier else "job" if name else "dataset",
        (time or instant(envelope.event_time), _PLACE_OF_TYPE[event_type], digest),
        event_type,
        identifier,
        name,
        _text(envelope.producer),
        of_run,
        of_job,
        read,
        written,
        warnings + more,
    )
    sender = envelope.upriver_sender
    return _confined(event, tuple(map(_text, sender))) if sender and isinstance(sender, list) else event


def _confined(event: Event, sender: tuple[str, ...]) -> Event:
    """Of other teams' datasets it may say only that it read them, and their jobs are not its parents."""

    def own(dataset: Dataset) -> bool:
        names = (dataset.name, *(link for link, _ in dataset.links))
        return all(within(sender, name.namespace) for name in names)

    event.sender, event.inputs = sender, [dataset if own(dataset) else dataset.only_read() for dataset in event.inputs]
    facets, parent = event.run_facets, value_of(event.run_facets.by_name, "parent")
    if parent and not (parent.job and within(sender, parent.job.namespace)):
        warning = "facet parent was ignored: its job is outside the namespaces of the token"
        event.run_facets = Facets(
            {k: v for k, v in facets.by_name.items() if k != "parent"}, (*facets.warnings, warning)
        )
    return event


@once_per_content(300_000)
def _run(raw: bytes) -> tuple[str | None, Facets]:
    return (run_id(_text(run.run_id)), run_facets(bytes(run.facets))) if (run := _named(raw)) else (None, _NONE)


@once_per_content(500_000)
def _job(raw: bytes) -> tuple[Name | None, Facets]:
    return (job.as_name(), job_facets(bytes(job.facets))) if (job := _named(raw)) else (None, _NONE)


@once_per_content(1_500_000)
def _inputs(raw: bytes) -> tuple[list[Dataset], tuple[str, ...]]:
    return _datasets(raw, "inputs")


@once_per_content(1_000_000)
def _outputs(raw: bytes) -> tuple[list[Dataset], tuple[str, ...]]:
    return _datasets(raw, "outputs")


def _datasets(raw: bytes, side: str) -> tuple[list[Dataset], tuple[str, ...]]:
    try:
        listed = _listed(raw) or ()
    except msgspec.ValidationError:
        return [], (f"{side} is not a list, and was ignored",)
    datasets = []
    warnings: list[str] = []
    for position, named in enumerate(listed):
        if not (isinstance(named, _Named) and _text(named.name)):
            warnings.append(f"{side}[{position}] has no name, and was ignored")
            continue
        received, facets = named.as_name(), dataset_facets(bytes(named.facets))
        usage = usage_facets(bytes(named.input_facets if side == "inputs" else named.output_facets))
        name, partition = locate(received)
        datasets.append(
            Dataset(received, name, partition, facets, facets.by_name | usage.by_name, facets.once(symlinks, name))
        )
        if facets.warnings or usage.warnings:
            warnings += (f"{received.name}: {warning}" for warning in facets.warnings + usage.warnings)
    return datasets, tuple(warnings)
