from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from arena.errors import BadInput
from arena.matchmaking.cron import Cron


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def test_a_skipped_time_is_due_when_the_gap_ends():
    runs = Cron("30 2 * * *", "Europe/Berlin").next_runs(utc("2026-03-28T00:00"), 3)
    assert runs == [utc("2026-03-28T01:30"), utc("2026-03-29T01:00"), utc("2026-03-30T00:30")]


def test_a_repeated_time_is_due_once_even_when_asked_in_between():
    cron = Cron("30 2 * * *", "Europe/Berlin")
    assert cron.next_runs(utc("2026-10-24T12:00")) == [utc("2026-10-25T00:30")]
    assert cron.next_runs(utc("2026-10-25T01:10")) == [utc("2026-10-26T01:30")]


@pytest.mark.parametrize(
    "expression",
    ["30 2 * * *", "0,30 1-3 * * *", "@hourly", "@daily", "*/20 2 * * *", "0 */2 * * *"],
)
@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/Berlin", "2026-03-28"),
        ("Europe/Berlin", "2026-10-24"),
        ("America/New_York", "2026-10-31"),
        ("America/Santiago", "2026-09-05"),
        ("America/Santiago", "2026-04-04"),
        ("Australia/Lord_Howe", "2026-10-03"),
        ("Australia/Lord_Howe", "2026-04-04"),
    ],
)
@pytest.mark.slow
def test_a_ticking_scheduler_meets_each_due_time_once(expression, zone, start):
    cron, fired = Cron(expression, zone), []
    ticks = [utc(start) + timedelta(minutes=7 * tick) for tick in range(450)]
    for since, now in pairwise(ticks):
        if due := cron.latest_due(since, now):
            fired.append(due)
    assert fired
    assert fired == [due for due in cron.next_runs(ticks[0], 100) if due <= ticks[-1]]


def test_after_downtime_one_run_catches_up():
    now = utc("2026-06-10T12:00:30")
    assert Cron("* * * * *").latest_due(utc("2016-01-01"), now) == utc("2026-06-10T12:00")
    assert Cron("0 0 29 2 *").latest_due(utc("2016-01-01"), now) == utc("2024-02-29")
    assert Cron("0 0 29 2 *").latest_due(utc("2024-02-29"), now) is None
    assert Cron("* * * * *").latest_due(now + timedelta(days=1), now) is None


@pytest.mark.parametrize(
    ("expression", "zone", "cause"),
    [
        ("* * *", "UTC", "3 fields"),
        ("* * * * * *", "UTC", "6 fields"),
        ("61 * * * *", "UTC", "bad minute"),
        ("0 0 30 2 *", "UTC", "bad day-of-month"),
        ("0 0 * * *", "america/new york", "America/New_York"),
        ("0 0 * * *", "", "no time zone"),
    ],
)
def test_a_bad_schedule_is_explained(expression, zone, cause):
    with pytest.raises(BadInput, match=cause):
        Cron(expression, zone)


def test_a_schedule_reads_as_words():
    assert Cron("30 2 * * MON", "Asia/Tokyo").describe() == "At 02:30 on Monday (Asia/Tokyo)"


@pytest.mark.parametrize(
    ("phrase", "fields"),
    [
        ("hourly", "0 * * * *"),
        ("daily", "0 0 * * *"),
        ("Every day at 3:05", "5 3 * * *"),
        ("weekdays 08:00", "0 8 * * MON-FRI"),
        ("Sundays 18:30", "30 18 * * SUN"),
        ("every saturday", "0 0 * * SAT"),
        ("monthly 09:00", "0 9 1 * *"),
    ],
)
def test_a_phrase_is_due_when_its_cron_expression_is(phrase, fields):
    start = datetime(2030, 1, 1, tzinfo=UTC)
    assert Cron(phrase).next_runs(start, 9) == Cron(fields).next_runs(start, 9)


@pytest.mark.parametrize("text", ["daily 25:00", "2030-02-30 10:00", "9999-12-31T23:59-12:00"])
def test_a_time_that_does_not_exist_is_refused(text):
    with pytest.raises(BadInput, match="daily 03:00"):
        Cron(text)
