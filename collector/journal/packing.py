"""Turns an event into what the journal stores: checked, redacted, in one spelling, and with its repeats cut out.

Most of an event's bytes are facets that earlier events had too. Those become pieces, stored once. A text refers to
its pieces by holes, a byte that compact JSON cannot contain, so putting an event together again needs no parsing.
"""

import json
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from model.edits import EDIT_FACET
from model.errors import TooLargeError
from model.events import Heading, check, decode
from model.memo import Memo
from model.secrets import may_hold_secret, redact

HOLE = b"\x00"
DIGEST_BYTES = 12
# A facet this long is a piece by itself, so that a schema or a plan is shared even when its neighbours differ.
LARGE = 1024

_HOLE = Raw(HOLE)
_encode = msgspec.json.Encoder(order="sorted").encode


class Piece(Struct):
    text: bytes
    pieces: list["Piece"]
    digest: bytes
    size: int


class Packed(NamedTuple):
    heading: Heading
    piece: Piece
    is_edit: bool

    @property
    def id(self) -> str:
        return event_id(self.heading.time, self.piece.digest)


def event_id(time: int, digest: bytes) -> str:
    """The time leads, as it does in the journal's index: equal events have equal times, and new ones land together."""
    return (time.to_bytes(8, signed=True) + digest).hex()


def filled(text: bytes, fillings: list[bytes]) -> bytes:
    if not fillings:
        return text
    parts = [b""] * (2 * len(fillings) + 1)
    parts[::2], parts[1::2] = text.split(HOLE), fillings
    return b"".join(parts)


def whole(piece: Piece) -> bytes:
    return filled(piece.text, [whole(inner) for inner in piece.pieces])


class Packer:
    def __init__(self, *, max_nesting: int, max_values: int) -> None:
        self._max_nesting, self._max_values = max_nesting, max_values
        self._shared: Memo[bytes, Piece] = Memo(8_000_000)
        self._of_runs: Memo[bytes, tuple[Raw, list[Piece]]] = Memo(1_000_000)

    def decode(self, body: bytes) -> Any:
        # Decoded, a tiny value takes tens of bytes, so the body's size alone does not bound memory.
        if len(body) > self._max_values and sum(map(body.count, b",[{")) > self._max_values:
            raise TooLargeError(f"the body holds more than {self._max_values} values (`max_values`)")
        return decode(body)

    def pack(self, event: Any) -> Packed:
        heading = check(event)
        is_edit = heading.kind != "run" and _carries_edit(event)
        try:
            try:
                return Packed(heading, self._cut(event), is_edit)
            except UnicodeEncodeError:
                return Packed(heading, self._with_surrogates(event), is_edit)
        except RecursionError:
            raise self._too_deep() from None

    def _cut(self, event: dict[str, Any]) -> Piece:
        """Pieces are listed in the order of their holes, which is that of the sorted keys."""
        frame, pieces = dict(event), list[Piece]()
        for key in ("dataset", "inputs", "job", "outputs"):
            if type(value := event.get(key)) is list:
                frame[key] = [self._without_facets(dataset, pieces) for dataset in value]
            elif value:
                frame[key] = self._without_facets(value, pieces)
        run_facets = None
        if type(run := event.get("run")) is dict and type(run.get("facets")) is dict:
            run_facets, large = self._run_facets(run["facets"])
            frame["run"] = {**run, "facets": _HOLE}
        text = self._clean(frame)
        if run_facets is not None:
            # A run's facets are its own, so all but the large ones stay in the event's text.
            before, _, after = text.rpartition(HOLE)
            text, pieces = b"".join((before, run_facets, after)), pieces + large
        return _piece(text, pieces)

    def _without_facets(self, holder: Any, pieces: list[Piece]) -> Any:
        if type(holder) is not dict or type(facets := holder.get("facets")) is not dict or not facets:
            return holder
        received = _encode(facets)
        pieces.append(
            self._shared.get(received) or self._shared.put(received, _piece(*self._split(facets)), len(received))
        )
        return {**holder, "facets": _HOLE}

    def _run_facets(self, facets: dict[str, Any]) -> tuple[Raw, list[Piece]]:
        received = _encode(facets)
        if found := self._of_runs.get(received):
            return found
        text, pieces = self._split(facets, received)
        return self._of_runs.put(received, (Raw(text), pieces), len(received))

    def _split(self, facets: dict[str, Any], received: bytes | None = None) -> tuple[bytes, list[Piece]]:
        received = received or _encode(facets)
        self._check_nesting(facets, received, above=4)
        if may_hold_secret(received):
            facets = redact(facets)
        texts = {name: _encode(facets[name]) for name in sorted(facets)}
        frame = {name: _HOLE if len(text) >= LARGE else Raw(text) for name, text in texts.items()}
        return _encode(frame), [_piece(text, []) for text in texts.values() if len(text) >= LARGE]

    def _clean(self, frame: dict[str, Any]) -> bytes:
        text = _encode(frame)
        self._check_nesting(frame, text)
        return _encode(redact(frame)) if may_hold_secret(text) else text

    def _with_surrogates(self, event: dict[str, Any]) -> Piece:
        """Half a surrogate pair cannot be UTF-8, so such an event is stored whole, with its text escaped."""
        finite = json.loads(json.dumps(event), parse_constant=lambda _: None)
        text = json.dumps(redact(finite), sort_keys=True, separators=(",", ":")).encode()
        self._check_nesting(finite, text)
        return _piece(text, [])

    def _check_nesting(self, value: Any, text: bytes, above: int = 0) -> None:
        if text.count(b"{") + text.count(b"[") + above <= self._max_nesting:
            return
        level = [value]
        for _ in range(self._max_nesting - above):
            members = (member for held in level for member in (held.values() if type(held) is dict else held))
            if not (level := [member for member in members if type(member) in (dict, list)]):
                return
        raise self._too_deep()

    def _too_deep(self) -> TooLargeError:
        return TooLargeError(f"the event nests deeper than {self._max_nesting} levels (`max_nesting`)")


def _piece(text: bytes, pieces: list[Piece]) -> Piece:
    digest = sha256(b"".join([text, *[piece.digest for piece in pieces]])).digest()[:DIGEST_BYTES]
    return Piece(text, pieces, digest, len(text) + sum([piece.size - 1 for piece in pieces]))


def _carries_edit(event: dict[str, Any]) -> bool:
    facets = (event.get("job") or event["dataset"]).get("facets")
    return isinstance(facets, dict) and EDIT_FACET in facets
