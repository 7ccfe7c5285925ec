"""OpenLineage events: which ones are refused, and what the others say."""

import json
import re
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from model.errors import InvalidError, TooLargeError
from model.facets import Facets, dataset_facets, job_facets, run_facets, usage_facets
from model.names import Name, run_id
from model.times import instant

Kind = Literal["run", "job", "dataset"]
# Of two events at one instant, the later in this list counts as the later.
TYPES = ("START", "RUNNING", "OTHER", "COMPLETE", "ABORT", "FAIL")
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
    name: Name
    facets: Facets
    usage: Facets


class Event(Struct):
    """A dataset event's dataset is its only output."""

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
    warnings: list[str]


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
    """Refuses only what cannot be placed: an event without a time, or a run, job or dataset without a name."""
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
    for side in ("inputs", "outputs"):
        if isinstance(datasets := event.get(side), list):
            for position, dataset in enumerate(datasets):
                _require(dataset, "name", f"{side}[{position}]")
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
    run: _Named | None = None
    job: _Named | None = None
    dataset: Raw = Raw()
    inputs: Raw = Raw()
    outputs: Raw = Raw()


_envelope = msgspec.json.Decoder(_Envelope).decode
_datasets = msgspec.json.Decoder(list[_Named] | None).decode
_NONE = Facets()


def parse(body: bytes, digest: bytes) -> Event:
    """Reads an event that passed `check`. Its facets stay bytes until they prove to be new."""
    if b"\\ud" in body:
        body = msgspec.json.encode(json.loads(printable(json.dumps(json.loads(body), ensure_ascii=False))))
    envelope = _envelope(body)
    run, job, warnings = envelope.run, envelope.job, list[str]()
    if job:
        inputs = _read_datasets(envelope.inputs, "inputs", warnings)
        outputs = _read_datasets(envelope.outputs, "outputs", warnings)
    else:
        inputs, outputs = [], _read_datasets(Raw(b"[%b]" % bytes(envelope.dataset)), "dataset", warnings)
    event_type = _type(envelope.event_type)
    return Event(
        "run" if run else "job" if job else "dataset",
        (instant(envelope.event_time), _PLACE_OF_TYPE[event_type], digest),
        event_type,
        run_id(_text(run.run_id)) if run else None,
        job.as_name() if job else None,
        _text(envelope.producer),
        run_facets(bytes(run.facets)) if run else _NONE,
        job_facets(bytes(job.facets)) if job else _NONE,
        inputs,
        outputs,
        warnings,
    )


def _read_datasets(raw: Raw, side: str, warnings: list[str]) -> list[Dataset]:
    try:
        listed = _datasets(raw) if raw else None
    except msgspec.ValidationError:
        warnings.append(f"{side} is not a list, and was ignored")
        return []
    return [
        Dataset(
            named.as_name(),
            dataset_facets(bytes(named.facets)),
            usage_facets(bytes(named.input_facets if side == "inputs" else named.output_facets)),
        )
        for named in listed or ()
    ]
