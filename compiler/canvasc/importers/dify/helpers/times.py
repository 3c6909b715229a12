"""These steps do what Dify's time tools do. Each is named after its tool."""

import calendar
from datetime import date, datetime
from zoneinfo import ZoneInfo

from ...steps.builtin import TIME_FORMAT


def localtime_to_timestamp(localtime: str, timezone: str = "Asia/Shanghai") -> str:
    """Returns the Unix time of a local time such as 2024-01-31 08:00:00."""
    moment = datetime.strptime(localtime, TIME_FORMAT).replace(
        tzinfo=ZoneInfo(timezone)
    )
    return str(int(moment.timestamp()))


def timestamp_to_localtime(timestamp: float, timezone: str = "Asia/Shanghai") -> str:
    """Returns the local time in a time zone at a Unix time."""
    return datetime.fromtimestamp(timestamp, ZoneInfo(timezone)).strftime(TIME_FORMAT)


def timezone_conversion(
    current_time: str,
    current_timezone: str = "Asia/Shanghai",
    target_timezone: str = "Asia/Tokyo",
) -> str:
    """Converts a time such as 2024-01-31 08:00:00 from one time zone to another."""
    source, target = ZoneInfo(current_timezone), ZoneInfo(target_timezone)
    moment = datetime.strptime(current_time, TIME_FORMAT).replace(tzinfo=source)
    return moment.astimezone(target).strftime(TIME_FORMAT)


def weekday(year: float, month: float, day: float) -> str:
    """Says which day of the week a date is."""
    try:
        given = date(int(year), int(month), int(day))
    except (ValueError, OverflowError):
        return f"Invalid date: Year {year}, Month {month}, Day {day}."
    name = calendar.day_name[given.weekday()]
    return f"{calendar.month_name[given.month]} {given.day}, {given.year} is {name}."
