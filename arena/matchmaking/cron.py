"""When a schedule is due: a phrase, one date or a cron expression, on the clock of a time zone.

Daylight saving follows Debian's cron. A fixed time of day that the clock skips is due when the
gap ends, and one that the clock repeats is due the first time only. An expression whose minute
or hour starts with `*` follows real time through both.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cache
from itertools import chain, groupby, islice, takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from arena.errors import BadInput

_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_PERIODS = {
    **dict.fromkeys(("daily", "day"), "* * *"),
    **dict.fromkeys(("weekly", "week"), "* * 0"),
    **dict.fromkeys(("monthly", "month"), "1 * *"),
    **dict.fromkeys(("yearly", "year"), "1 1 *"),
    "weekday": "* * 1-5",
    **{day: f"* * {number}" for number, day in enumerate(_DAYS)},
}
_HOURLY = re.compile(r"@?hourly|(every )?hour")
_PHRASE = re.compile(rf"(?:@|every )?({'|'.join(_PERIODS)})s?(?: (?:at )?([0-9]+):([0-9][0-9]))?")
_DATE = re.compile(r"[0-9]{4}-.*")
_HOW = (
    "Write 'hourly', 'daily 03:00', 'Monday 18:30', or '2027-03-01 18:00' for once; or give cron's "
    "five fields: minute, hour, day of month, month and day of week."
)
_LONGEST_SHIFT = timedelta(hours=3)
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)

_time_zones = cache(available_timezones)


@dataclass(frozen=True)
class Cron:
    """A checked schedule. Times that go in must be aware; times that come out are in UTC."""

    expression: str
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        if self.timezone not in _time_zones():
            close = get_close_matches(self.timezone.title(), sorted(_time_zones()), n=1)
            example = close[0] if close else "Europe/Berlin"
            raise BadInput(
                f"There is no time zone {self.timezone!r}. Use an IANA name, such as {example!r}."
            )
        if self._once:
            return
        if (count := len(self._fields.split())) != 5:
            raise BadInput(f"The schedule {self.expression!r} has {count} fields, not 5. {_HOW}")
        try:
            first = next(CronSim(self._fields, _ANY_TIME), None)
        except (CronSimError, ValueError) as error:
            cause = str(error).lower()
            raise BadInput(f"The schedule {self.expression!r} has a {cause}. {_HOW}") from error
        if first is None:
            raise BadInput(f"The schedule {self.expression!r} is never due. Check its days.")

    @property
    def _fields(self) -> str:
        words = " ".join(self.expression.lower().split())
        if phrase := _PHRASE.fullmatch(words):
            return f"{int(phrase[3] or 0)} {int(phrase[2] or 0)} {_PERIODS[phrase[1]]}"
        return "0 * * * *" if _HOURLY.fullmatch(words) else self.expression

    @property
    def _once(self) -> datetime | None:
        if not _DATE.fullmatch(self.expression.strip()):
            return None
        try:
            given = datetime.fromisoformat(self.expression.strip())
            zone = ZoneInfo(self.timezone)
            instant = given if given.tzinfo else _instants(given, zone, True)[0]
            return instant.astimezone(zone).astimezone(UTC)
        except (ValueError, OverflowError):
            raise BadInput(f"{self.expression!r} is no date and time. {_HOW}") from None

    def describe(self) -> str:
        """In words: "At 02:30 on Monday (Europe/Berlin)"."""
        if once := self._once:
            return (
                f"Once, at {once.astimezone(ZoneInfo(self.timezone)):%H:%M on %F} ({self.timezone})"
            )
        return f"{CronSim(self._fields, _ANY_TIME).explain()} ({self.timezone})"

    def next_runs(self, after: datetime, count: int = 1) -> list[datetime]:
        """The first due times that are later than `after`."""
        return list(islice(self._after(after), count))

    def latest_due(self, since: datetime, now: datetime) -> datetime | None:
        """The last due time in (`since`, `now`]: after downtime, the one run that catches up."""
        since, now = _in_utc(since), _in_utc(now)
        # Searching forwards over a growing window gives the very times that `next_runs` gives,
        # without walking through every minute of a long downtime.
        window = timedelta(hours=1)
        while True:
            start = max(since, now - window)
            latest = max(takewhile(lambda due: due <= now, self._after(start)), default=None)
            if latest is not None or start == since:
                return latest
            window *= 4

    def _after(self, moment: datetime) -> Iterator[datetime]:
        if once := self._once:
            yield from [once] * (once > _in_utc(moment))
            return
        # The library lists readings of the clock, and they are turned into instants here: its
        # own conversion depends on where the search starts when a zone shifts by half an hour.
        last, zone = _in_utc(moment), ZoneInfo(self.timezone)
        start = last.astimezone(zone).replace(tzinfo=None) - _LONGEST_SHIFT
        fixed_time = not any(field.startswith("*") for field in self._fields.split()[:2])
        for _, readings in groupby(CronSim(self._fields, start), key=datetime.date):
            instants = (_instants(reading, zone, fixed_time) for reading in readings)
            for due in sorted(chain.from_iterable(instants)):
                if due > last:
                    last = due
                    yield due


def _instants(reading: datetime, zone: ZoneInfo, fixed_time: bool) -> list[datetime]:
    first, second = (reading.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if first > second:  # The clock skips this reading.
        return _instants(reading + timedelta(minutes=1), zone, True) if fixed_time else []
    return [first] if fixed_time else [first, second]


def _in_utc(moment: datetime) -> datetime:
    if moment.utcoffset() is None:
        raise ValueError(f"{moment} has no time zone.")
    return moment.astimezone(UTC)
