"""Turns an event into what the journal stores: checked, redacted, in one spelling, and with its repeats cut out.

Most of an event repeats earlier ones: its run, job, inputs and outputs within a run, and their facets across runs.
Those become pieces, stored once. A text refers to its pieces by holes, a byte that compact JSON cannot contain, so
putting an event together again needs no parsing.
"""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from model.cache import Memo
from model.errors import TooLargeError
from model.events.event import SECTIONS, Event, Heading, check, decode, parse
from model.events.plans import PLAN_FACET, without_plans
from model.events.redaction import may_hold_secret, redact

HOLE = b"\x00"
DIGEST_BYTES = 12
# A facet this long is a piece by itself, so that a schema or a plan is shared even when its neighbours differ.
LARGE = 1024

LARGE_SECTION = 500_000
# The member that holds the namespaces to which the sender was limited, so that they still bind it in a rebuild.
SENDER = "upriverSender"
# How many levels lie above a plan: the event, its run, the run's facets and the facet.
ABOVE_PLAN = 4

COUNTED_AT_ONCE = 100_000

_OTHER_BYTES = bytes(set(range(256)).difference(b",[{"))
_HOLE = Raw(HOLE)
_decode = msgspec.json.Decoder().decode
_members = msgspec.json.Decoder(dict[str, Raw]).decode
_elements = msgspec.json.Decoder(list[Raw]).decode
_encode = msgspec.json.Encoder(order="sorted").encode


class Piece(Struct):
    """Only a `shared` piece is looked for in the journal. Others repeat within minutes or never, so memory serves."""

    text: bytes
    pieces: list["Piece"]
    digest: bytes
    size: int
    shared: bool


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


def event_in(piece: Piece) -> Event:
    return parse(piece.text.replace(HOLE, b"0"), piece.digest, [whole(section) for section in piece.pieces])


def redacted_again(text: bytes) -> bytes:
    """A stored piece or frame by the rules of today, which may know secrets that an earlier release missed."""
    value = decode(text.replace(HOLE, b"0"))
    if (clean := redact(value)) == value:
        return text
    if HOLE in text:
        return _encode(clean | {key: _HOLE for key in SECTIONS if key in value})
    try:
        return _encode(clean)
    except ValueError:
        return _escaped(clean)


def _escaped(event: Any) -> bytes:
    return json.dumps(event, sort_keys=True, separators=(",", ":")).encode()


class _Section(NamedTuple):
    piece: Piece
    outline: Any  # the value, as far as checking it needs


class Packer:
    """Remembers sections and facet maps by the bytes they came in, so that a repeat is not even decoded."""

    def __init__(self, *, max_nesting: int, max_values: int) -> None:
        self._max_nesting, self._max_values = max_nesting, max_values
        # Apart, so that the sections which come and go with their runs do not push out those that return.
        self._sections = {key: Memo[bytes, _Section](2_000_000) for key in SECTIONS}
        self._facets: Memo[bytes, Piece] = Memo(8_000_000)
        self._plans: Memo[bytes, dict[str, Piece]] = Memo(4_000_000)

    def decode(self, body: bytes) -> Any:
        self._check_values(body)
        return decode(body)

    def pack(self, body: bytes, sender: Sequence[str] = ()) -> Packed:
        """A limited `sender` replaces whatever the body says of its sender. A plan past a limit costs only itself."""
        stamp = {SENDER: sorted(sender)} if sender else {}
        try:
            return self._pack(body, stamp)
        except TooLargeError as error:
            if (lighter := without_plans(body, str(error))) == body:
                raise
        return self._pack(lighter, stamp)

    def split(self, batch: bytes) -> Any:
        """The events of a batch. They stay bytes, unless only the lenient decoder can read it."""
        try:
            return self._elements(batch)
        except TooLargeError as error:
            if (lighter := without_plans(batch, str(error), self._is_past_a_limit)) == batch:
                raise
        return self._elements(lighter)

    def _elements(self, batch: bytes) -> Any:
        self._check_values(batch)
        try:
            return _elements(batch)
        except (ValueError, RecursionError):
            return decode(batch)

    def _is_past_a_limit(self, plan: bytes, depth: int) -> bool:
        return ABOVE_PLAN + depth > self._max_nesting or self._has_too_many_values(plan)

    def _pack(self, body: bytes, stamp: dict[str, Any]) -> Packed:
        self._check_values(body)
        try:
            try:
                heading, piece = self._cut(body, stamp)
            except ValueError:
                heading, piece = self._cut_leniently(body, stamp)
        except RecursionError:
            raise self._too_deep() from None
        return Packed(heading, piece, heading.kind != "run" and bool(event_in(piece).edit))

    def _cut(self, body: bytes, stamp: dict[str, Any]) -> tuple[Heading, Piece]:
        frame, outline, pieces = _members(body), {}, []
        for key, memo in self._sections.items():
            if key in frame:
                if not (section := memo.get(received := bytes(frame[key]))):
                    section = self._run(received) if key == "run" else self._section(received)
                    if len(received) < LARGE_SECTION:
                        memo.put(received, section, len(received) + 500)
                pieces.append(section.piece)
                outline[key] = section.outline
        values = {key: _HOLE if key in outline else _decode(raw) for key, raw in frame.items()} | stamp
        return check(values | outline), _piece(self._clean(values, above=0), pieces, shared=False)

    def _cut_leniently(self, body: bytes, stamp: dict[str, Any]) -> tuple[Heading, Piece]:
        """NaN becomes null. Half a surrogate pair cannot be UTF-8, so such an event is stored whole and escaped."""
        heading = check(event := decode(body))
        finite = json.loads(json.dumps(event | stamp), parse_constant=lambda _: None)
        try:
            return self._cut(_encode(finite), stamp)
        except ValueError:
            text = _escaped(redact(finite))
            self._check_nesting(finite, text, above=0)
            return heading, _piece(text, [], shared=False)

    def _section(self, received: bytes) -> _Section:
        pieces: list[Piece] = []
        if received.startswith(b"["):
            outline: Any = [self._without_facets(bytes(element), pieces) for element in _elements(received)]
        else:
            outline = self._without_facets(received, pieces)
        return _Section(_piece(self._clean(outline, above=1), pieces, shared=False), outline)

    def _without_facets(self, holder: bytes, pieces: list[Piece]) -> Any:
        if not holder.startswith(b"{"):
            return _decode(holder)
        members = _members(holder)
        received = bytes(members.get("facets", b""))
        if not (piece := self._facets.get(received)):
            if not (received.startswith(b"{") and received[1:-1].strip()):
                return _decode(holder)
            piece = self._facets.put(received, _piece(*self._split(received), shared=True), 2 * len(received))
        pieces.append(piece)
        return {key: _HOLE if key == "facets" else _decode(raw) for key, raw in members.items()}

    def _run(self, received: bytes) -> _Section:
        """A run's facets are its own, so all but the large ones stay in its text."""
        members = _members(received) if received.startswith(b"{") else {}
        if not (facets := bytes(members.get("facets", b""))).startswith(b"{"):
            return _Section(_piece(self._clean(run := _decode(received), above=1), [], shared=False), run)
        text, pieces = self._split(facets)
        outline = {key: _HOLE if key == "facets" else _decode(raw) for key, raw in members.items()}
        return _Section(_piece(self._clean(outline, above=1).replace(HOLE, text), pieces, shared=False), outline)

    def _split(self, received: bytes) -> tuple[bytes, list[Piece]]:
        """A map of facets, with holes for the large ones."""
        facets = _members(received) if len(received) >= LARGE else {}
        large = self._plan(bytes(facets[PLAN_FACET])) if PLAN_FACET in facets else {}
        rest = {name: _decode(raw) for name, raw in facets.items() if name not in large} if large else _decode(received)
        text = self._clean(rest, above=3)
        members = _members(text) if large or len(text) >= LARGE else {}
        large = large | _large_among(members)
        if not large:
            return text, []
        return _encode(members | dict.fromkeys(large, _HOLE)), [large[name] for name in sorted(large)]

    def _plan(self, received: bytes) -> dict[str, Piece]:
        """Empty unless it is large. A plan is most of an event, and its run repeats it beside facets that change."""
        if (large := self._plans.get(received)) is None:
            large = _large_among(_members(self._clean({PLAN_FACET: _decode(received)}, above=3)))
            self._plans.put(received, large, 2 * len(received))
        return large

    def _clean(self, value: Any, above: int) -> bytes:
        text = _encode(value)
        self._check_nesting(value, text, above)
        return _encode(redact(value)) if may_hold_secret(text) else text

    def _has_too_many_values(self, text: bytes) -> bool:
        # Decoded, a tiny value takes tens of bytes, so the body's size alone does not bound memory.
        if len(text) <= self._max_values:
            return False
        # In parts, since one long call would keep the interpreter from the thread that acknowledges.
        parts = (text[start : start + COUNTED_AT_ONCE] for start in range(0, len(text), COUNTED_AT_ONCE))
        return sum(len(part.translate(None, _OTHER_BYTES)) for part in parts) > self._max_values

    def _check_values(self, body: bytes) -> None:
        if self._has_too_many_values(body):
            raise TooLargeError(f"the body holds more than {self._max_values} values (`max_values`)")

    def _check_nesting(self, value: Any, text: bytes, above: int) -> None:
        if text.count(b"{") + text.count(b"[") + above <= self._max_nesting or type(value) not in (dict, list):
            return
        level = [value]
        for _ in range(self._max_nesting - above):
            members = (member for held in level for member in (held.values() if type(held) is dict else held))
            if not (level := [member for member in members if type(member) in (dict, list)]):
                return
        raise self._too_deep()

    def _too_deep(self) -> TooLargeError:
        return TooLargeError(f"the event nests deeper than {self._max_nesting} levels (`max_nesting`)")


def _large_among(facets: dict[str, Raw]) -> dict[str, Piece]:
    return {name: _piece(bytes(facet), [], shared=True) for name, facet in facets.items() if len(facet) >= LARGE}


def _piece(text: bytes, pieces: list[Piece], *, shared: bool) -> Piece:
    hashed, size = sha256(text), len(text)
    for piece in pieces:
        hashed.update(piece.digest)
        size += piece.size - len(HOLE)
    return Piece(text, pieces, hashed.digest()[:DIGEST_BYTES], size, shared)
