"""Moments in time. Every one has an offset, and the database keeps them in UTC."""

import re
from datetime import UTC, datetime, timedelta

_ANYWHERE_ON_EARTH = timedelta(hours=-12)
_NAMED_OFFSETS = {"aoe": "-12:00", "utc": "+00:00", "gmt": "+00:00"}
_ADVICE = 'write it like 2026-03-01T23:59:59+01:00, "2026-03-01 23:59:59 UTC" or "2026-03-01 23:59:59 AoE"'


def now() -> datetime:
    return datetime.now(UTC)


def parse_time(value: object) -> datetime:
    if isinstance(value, str):
        text = re.sub(r"(?i)\s*(aoe|utc|gmt)$", lambda name: _NAMED_OFFSETS[name[1].lower()], value.strip())
        # `fromisoformat` would read the offset after a bare date as a time of day.
        if not re.match(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d", text):
            raise ValueError(f"not a date with a time of day; {_ADVICE}")
        try:
            value = datetime.fromisoformat(re.sub(r"\s+(?=[+-])", "", text))
        except ValueError:
            raise ValueError(f"not a valid time; {_ADVICE}") from None
    if not isinstance(value, datetime) or not 1970 < value.year < 9000:
        raise ValueError(f"not a date with a time of day; {_ADVICE}")
    if value.tzinfo is None:
        raise ValueError(f"the time has no offset, so it could mean any zone; {_ADVICE}")
    return value


def utc_text(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def deadline_text(moment: datetime) -> str:
    """In the zone that the organiser wrote, and in UTC if that is another."""

    def written(local: datetime) -> str:
        zone = "AoE" if local.utcoffset() == _ANYWHERE_ON_EARTH else local.tzname()
        return f"{local.day} {local:%b %Y, %H:%M:%S}".removesuffix(":00") + f" {zone}"

    in_utc = written(moment.astimezone(UTC))
    return f"{written(moment)} ({in_utc})" if moment.utcoffset() else in_utc


def time_left(moment: datetime) -> str:
    minutes = int((moment - now()).total_seconds() // 60)
    if minutes >= 48 * 60:
        return f"in {minutes // (24 * 60)} days"
    if minutes >= 60:
        return f"in {minutes // 60} h {minutes % 60} min"
    return f"in {minutes} min" if minutes >= 1 else "in under a minute"
