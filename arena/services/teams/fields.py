"""The names and times that requests about a competition carry."""

from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _fit_for_an_address(name: str) -> str:
    if not name.isprintable() or "/" in name or not name.strip("."):
        raise ValueError("a name has printable characters, and no slash")
    return name


def _within_reach(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9000:
        raise ValueError("the year is from 1970 to 8999")
    return moment


Name = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_fit_for_an_address)]
Time = Annotated[
    datetime,
    Field(description="ISO 8601; without an offset, in the competition's time zone."),
    AfterValidator(_within_reach),
]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)


def in_zone(moment: datetime, zone: str) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))


def written(moment: datetime, zone: str) -> str:
    return f"{moment.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M %Z}"
