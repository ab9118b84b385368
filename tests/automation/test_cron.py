"""The next firing of a cron line, against a minute-by-minute walk with Python's zoneinfo."""

import calendar
import random
import subprocess
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import pytest

from harness import PLUMBLINE

MINUTE, DAY = timedelta(minutes=1), 86400
# Half-hour changes, changes at midnight and at negative hours, and a "summer" that is winter.
ODD_ZONES = """America/New_York Europe/Paris Australia/Lord_Howe America/Havana America/Santiago
America/Nuuk Europe/Dublin Africa/Casablanca Antarctica/Troll Pacific/Chatham Asia/Gaza
Africa/Cairo"""


def firings(cases):
    text = "".join(f"{after}\t{zone}\t{cron}\n" for after, zone, cron in cases)
    lines = subprocess.check_output([PLUMBLINE.parent / "cron_next"], input=text, text=True).split()
    assert len(lines) == len(cases)
    return [int(line) if line.isdigit() else line for line in lines]


def walk(after, zone, minutes, hours):
    zone, time = ZoneInfo(zone), after - after % 60
    before = datetime.fromtimestamp(time, zone).replace(tzinfo=None)
    while time := time + 60:
        now = datetime.fromtimestamp(time, zone).replace(tzinfo=None)
        skipped = [before + n * MINUTE for n in range(1, (now - before) // MINUTE)]
        walls = skipped if now.fold and len(hours) < 24 else [*skipped, now]
        if any(wall.minute in minutes and wall.hour in hours for wall in walls):
            return time
        before = now


def change_days(zone, year):
    start = calendar.timegm((year, 1, 1, 0, 0, 0))
    days = range(start, start + 366 * DAY, DAY)
    offsets = [datetime.fromtimestamp(day, ZoneInfo(zone)).utcoffset() for day in days]
    return [day for day, a, b in zip(days, offsets, offsets[1:], strict=False) if a != b]


def test_firings_around_changes_of_the_clocks():
    rng, cases, expected = random.Random(1), [], []
    for zone in ODD_ZONES.split():
        for day in [day for year in (2027, 2037, 2038, 2061) for day in change_days(zone, year)]:
            for count in (2, 4, 24):
                minutes = rng.sample([0, 15, 30, 45, 59], 1 if count == 24 else 2)
                hours = range(24) if count == 24 else rng.sample([23, 0, 1, 2, 3], count)
                cron = f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *"
                after = day - rng.randrange(7200)
                while after < day + DAY:
                    cases.append((after, zone, cron))
                    expected.append(walk(after, zone, minutes, hours))
                    after = expected[-1] + rng.choice([0, 0, 1, 59, 1800])
    found = firings(cases)
    assert [case for case, a, b in zip(cases, found, expected, strict=True) if a != b] == []


def test_noon_in_every_zone():
    rng = random.Random(2)
    zones = sorted(zone for zone in available_timezones() if zone[0].isupper())
    cases = [(rng.randrange(1_800_000_000, 3_000_000_000), z, "0 12 * * *") for z in zones * 4]
    for (after, zone, _), time in zip(cases, firings(cases), strict=True):
        assert datetime.fromtimestamp(time, ZoneInfo(zone)).strftime("%T") == "12:00:00", zone
        assert 0 < time - after <= DAY + 7200


def month_days(day):
    return [day.replace(day=n + 1) for n in range(calendar.monthrange(day.year, day.month)[1])]


def nearest_workday(day, number):
    days = month_days(day)
    workdays = [d for d in days if d.weekday() < 5]
    return number <= len(days) and day == min(workdays, key=lambda d: abs(d.day - number))


DAY_RULES = {
    "L * *": lambda d: d == month_days(d)[-1],
    "1,l * ?": lambda d: d.day == 1 or d == month_days(d)[-1],
    "LW * *": lambda d: nearest_workday(d, len(month_days(d))),
    "1W * *": lambda d: nearest_workday(d, 1),
    "15w * *": lambda d: nearest_workday(d, 15),
    "31W * *": lambda d: nearest_workday(d, 31),
    "? * 5L": lambda d: d.weekday() == 4 and (d + timedelta(7)).month != d.month,
    "* * L7": lambda d: d.weekday() == 6 and (d + timedelta(7)).month != d.month,
    "* * TUE#2": lambda d: d.weekday() == 1 and 8 <= d.day <= 14,
    "* feb 1#5": lambda d: (d.month, d.day, d.weekday()) == (2, 29, 0),
    "13 * fri": lambda d: d.day == 13 or d.weekday() == 4,
    "*/10 * *": lambda d: d.day % 10 == 1,
    "5/10 * *": lambda d: d.day % 10 == 5,
    "29-2 nov-feb *": lambda d: d.day in (29, 30, 31, 1, 2) and d.month in (11, 12, 1, 2),
    "* * fri-mon": lambda d: d.weekday() in (4, 5, 6, 0),
    "* * 6-7": lambda d: d.weekday() in (5, 6),
    "* * */2": lambda d: d.weekday() in (6, 1, 3, 5),
    "29 2 *": lambda d: (d.month, d.day) == (2, 29),
}


@pytest.mark.parametrize("fields", DAY_RULES)
def test_rules_for_days(fields):
    rng, cases, expected = random.Random(fields), [], []
    for _ in range(40):
        day = date(2027, 1, 1) + timedelta(rng.randrange(30000))
        cases.append((calendar.timegm(day.timetuple()) - 1, "UTC", f"0 0 {fields}"))
        while not DAY_RULES[fields](day):
            day += timedelta(1)
        expected.append(calendar.timegm(day.timetuple()))
    assert firings(cases) == expected


def test_what_is_refused():
    lines = (
        "@daily|* * * *|* * * * * *|60 * * * *|* 24 * * *|* * 0 * *|* * * 13 *|* * * * 8|0 0 30 2 *"
    )
    lines += "|*/0 * * * *|1,,2 * * * *|1- * * * *|? * * * *|* * * * mon#6|* * * * L|* * * * monday"
    cases = [(0, "UTC", line) for line in [*lines.split("|"), "4294967296 * * * *"]]
    assert set(firings(cases)) == {"invalid_cron"}
    zones = ["+02:00", "Europe", "Mars/Base", "localtime", "Etc/../UTC", "/UTC", "right/UTC"]
    assert set(firings([(0, zone, "* * * * *") for zone in zones])) == {"invalid_timezone"}


def test_any_text_gives_a_later_time_or_a_refusal():
    rng, pieces = random.Random(3), [*"**?,-/#LW0123579", "31", "mon", "dec", "é"]
    fields = ["".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(2000)]
    lines = [
        " ".join(field if at == n % 5 else "*" for at in range(5)) for n, field in enumerate(fields)
    ]
    found = firings([(1_800_000_000, "Europe/Paris", line) for line in lines])
    assert all(time == "invalid_cron" or time > 1_800_000_000 for time in found)
    assert 100 < found.count("invalid_cron") < 1900
