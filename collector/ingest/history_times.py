"""The times in an export, as warehouses and spreadsheets spell them. One without a zone is UTC."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil.parser import parse

from model.times import DAY, SECOND, instant

_CLOCK = re.compile(
    r"(?P<day>.*?)[T\s,]+(?:at )?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d?(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?P<zone>.*)",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?(?: \w+)?")
_IN_NUMBERS = re.compile(r"(\d\d?)([-/.])\s?(\d\d?)\2\s?(\d{4}|\d\d)\b")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d+)?", re.IGNORECASE)
_SPREADSHEET_EPOCH = instant("1899-12-30")
_UNLIKE = (datetime(1901, 1, 1), datetime(1903, 3, 3))
_PLAUSIBLE = range(instant("1990-01-01"), instant("2200-01-01"))


class AmbiguousDateError(ValueError):
    pass


class Times:
    """Which of day and month comes first is told, or else shown by some date among `every_time`."""

    def __init__(self, day_first: bool | None, every_time: Callable[[], Iterable[str]]) -> None:
        self._day_first, self._every_time = day_first, every_time
        self._day = lru_cache(maxsize=4096)(self._day_of)

    def read(self, text: str) -> int:
        """Raises `ValueError`."""
        if _NUMBER.fullmatch(text):
            return _counted(text)
        if not (found := _CLOCK.fullmatch(text)):
            return self._day(text)
        day, hour, minute, second, half, zone = found.groups()
        hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
        seconds = float(second.replace(",", ".")) if second else 0
        if hours > 24 or int(minute) > 59 or seconds >= 61:
            raise ValueError(text)
        midnight = self._day(day)
        return midnight + round((hours * 3600 + int(minute) * 60 + seconds - _offset(zone, midnight)) * SECOND)

    def _day_of(self, text: str) -> int:
        numbers = _IN_NUMBERS.fullmatch(text)
        day_first = numbers is not None and self._is_day_first(numbers)
        try:
            # What the text leaves out would be taken from the default.
            days = {parse(text, default=default, dayfirst=day_first).date() for default in _UNLIKE}
        except OverflowError:
            raise ValueError(text) from None
        if len(days) > 1 or (midnight := (days.pop() - date(1970, 1, 1)).days * DAY) not in _PLAUSIBLE:
            raise ValueError(text)
        return midnight

    def _is_day_first(self, numbers: re.Match[str]) -> bool:
        if (shown := _order_of(numbers)) is not None or int(numbers[1]) == int(numbers[3]):
            return bool(shown)
        if self._day_first is None:
            dates = filter(None, map(_IN_NUMBERS.match, self._every_time()))
            self._day_first = next((order for order in map(_order_of, dates) if order is not None), None)
        if self._day_first is None:
            raise AmbiguousDateError
        return self._day_first


def _order_of(numbers: re.Match[str]) -> bool | None:
    """Whether the day is first, if the date shows that. Nobody writes the month first with dots."""
    return True if numbers[2] == "." or int(numbers[1]) > 12 else False if int(numbers[3]) > 12 else None


def _counted(text: str) -> int:
    """A spreadsheet's days, or any unit from seconds to nanoseconds since 1970. Only one gives a time in our era."""
    if len(text) == 8 and text.isdigit():
        return instant(text)
    count = min(float(text.replace(",", ".")), 1e20)
    readings = [_SPREADSHEET_EPOCH + round(count * 86_400_000) * 1000, *(round(count * 10**n) for n in (6, 3, 0, -3))]
    for reading in readings:
        if reading in _PLAUSIBLE:
            return reading
    raise ValueError(text)


@lru_cache(maxsize=4096)
def _offset(zone: str, day: int) -> float:
    """In seconds."""
    if zone.upper() in ("", "Z", "UTC", "GMT"):
        return 0
    if found := _OFFSET.fullmatch(zone):
        return int(f"{found[1]}1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
    if (offset := _zones(day // DAY // 366).get(zone.upper())) is None:
        raise ValueError(zone)
    noon = datetime(1970, 1, 1, 12) + timedelta(microseconds=day)
    return ((offset.utcoffset(noon) if isinstance(offset, ZoneInfo) else offset) or timedelta()).total_seconds()


@cache
def _zones(years: int) -> dict[str, ZoneInfo | timedelta]:
    """By name, as Trino gives them, and by abbreviation, as Postgres does, each in its most common meaning."""
    zones = [*map(ZoneInfo, sorted(available_timezones()))]
    moments = (datetime(1970 + years, month, 1, tzinfo=zone) for zone in zones for month in (1, 7))
    meanings = Counter((moment.tzname() or "", moment.utcoffset() or timedelta()) for moment in moments)
    found: dict[str, ZoneInfo | timedelta] = {zone.key.upper(): zone for zone in zones}
    return found | {name.upper(): offset for (name, offset), _ in reversed(meanings.most_common())}
