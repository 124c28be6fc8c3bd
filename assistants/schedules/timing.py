"""When a scheduled task is due: a cron expression, read on the clock of a time zone."""

import re
from dataclasses import dataclass
from datetime import datetime, time
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from tzlocal import get_localzone_name

from storage.errors import UserError
from storage.tables import Schedule

_PLAIN = re.compile(r"(\d+) (\d+) (\*|\d+|L) \* (\*|[0-7](?:[-,][0-7])*)")


@dataclass(frozen=True)
class Routine:
    """The expressions that a form can show: one time of day, on some days of the week or on one of the month."""

    at: time
    weekdays: tuple[int, ...] = ()  # Monday is 1 and Sunday 7; none means every day
    day_of_month: str = "*"  # "L" is the last

    @property
    def cron(self) -> str:
        return f"{self.at.minute} {self.at.hour} {self.day_of_month} * {','.join(map(str, self.weekdays)) or '*'}"


def routine_of(cron: str) -> Routine | None:
    if not (plain := _PLAIN.fullmatch(cron)) or "*" not in (plain[3], plain[4]):
        return None
    days = sorted(
        {int(day) or 7 for day in CronSim(cron, datetime.now().astimezone()).weekdays if isinstance(day, int)}
    )
    return Routine(time(int(plain[2]), int(plain[1])), tuple(days) if len(days) < 7 else (), plain[3])


@cache
def zones() -> dict[str, str]:
    """IANA names, by their lower case."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def checked_zone(name: str) -> str:
    if zone := zones().get(name.strip().replace(" ", "_").lower()):
        return zone
    raise UserError(f'"{name[:60]}" is not a time zone; use a name such as Asia/Shanghai or America/New_York.')


@cache
def server_zone() -> str:
    return get_localzone_name() or "UTC"


def checked_cron(cron: str) -> str:
    fields = cron.upper().split()
    try:
        if len(fields) != 5 or len(cron) > 200:
            raise CronSimError("it needs five fields")
        next(CronSim(cron := " ".join(fields), datetime.now().astimezone()))
    except (CronSimError, ValueError, StopIteration) as error:
        raise UserError(
            f'"{cron[:60]}" is not a schedule ({str(error).lower() or "it is never due"}); write the minute, hour, '
            'day, month and weekday as in cron, such as "0 8 * * 1-5".'
        ) from error
    return cron


def next_after(cron: str, zone: str, moment: float) -> float:
    """A time that the clocks skip is due right after the change, and one that they repeat is due once."""
    times = (each.timestamp() for each in CronSim(cron, datetime.fromtimestamp(moment, ZoneInfo(zone))))
    return next(each for each in times if each > moment)


def in_words(cron: str, zone: str) -> str:
    return f"{CronSim(cron, datetime.now().astimezone()).explain()} ({zone})"


def on_the_clock(moment: float, zone: str) -> str:
    return f"{datetime.fromtimestamp(moment, ZoneInfo(zone)):%Y-%m-%d %H:%M}"


def described(schedule: Schedule) -> str:
    when = f"next on {on_the_clock(schedule.next_at, schedule.time_zone)}" if schedule.next_at else "paused"
    return f"{in_words(schedule.cron, schedule.time_zone)}, {when}"
