"""Instants, held as microseconds since 1970 so that they compare, sort and index as plain integers."""

import re
import time
from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECOND = 1_000_000
DAY = 86_400 * SECOND
ALWAYS = -(2**62)
FOREVER = 2**62

_MICROSECOND = timedelta(microseconds=1)
_ZONE_NAME = re.compile(r"\[[^\]]*\]$")
_LEAP_SECOND = re.compile(r"(?<=:59:)60")
_DURATION = re.compile(r"(\d{1,5})\s*([smhdw])")
_UNITS = {"s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND, "d": DAY, "w": 7 * DAY}


def instant(text: str) -> int:
    """Reads ISO 8601, with or without Java's `[Zone/Name]`. A time without a zone is UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.fromisoformat(_LEAP_SECOND.sub("59", _ZONE_NAME.sub("", text.strip())).upper())
    try:
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError as error:
        raise ValueError(f"{text} is out of range") from error
    return (moment - EPOCH) // _MICROSECOND


def rfc3339(micros: int) -> str:
    return (EPOCH + timedelta(microseconds=micros)).isoformat().replace("+00:00", "Z")


def duration(text: str) -> int:
    """Reads `90d`, `12h` and the like."""
    if not (match := _DURATION.fullmatch(text.strip())):
        raise ValueError(f"{text!r} is not a duration such as 90d, 12h or 30m")
    return int(match[1]) * _UNITS[match[2]]


def now() -> int:
    return time.time_ns() // 1000
