"""Template filters: how pages write numbers, times and addresses."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from fastapi import Request
from markupsafe import Markup, escape

from arena.errors import ArenaError
from arena.games.contract import Game
from arena.games.registry import load_game

NOTHING = "–"
NOISE = 1e-9
TIME_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


def number(value: float | None, digits: int | None = None, sign: str = "") -> str:
    """Without `digits`, about three significant ones."""
    if value is None:
        return NOTHING
    digits = digits_for([value]) if digits is None else digits
    sign = sign if round(value, digits) else ""
    grouping = "," if abs(value) >= 10_000 else ""
    return f"{value:{sign}z{grouping}.{digits}f}".replace("-", "−")


def signed(value: float | None, digits: int | None = None) -> str:
    return number(value, digits, "+")


def whole(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.0f}".replace("-", "−")


def digits_for(values: Iterable[float | None]) -> int:
    """The decimals that suit a column of these."""
    largest = max((abs(value) for value in values if value), default=0.5)
    return min(max(2 - math.floor(math.log10(largest)), 0), 3 if largest >= 0.01 else 5)


def percent(share: float | None, digits: int = 0) -> str:
    """A share that is not zero is never shown as zero."""
    if share is None:
        return NOTHING
    least = 10**-digits
    # Without float noise, halves round to even, so that two sides' scores add up to 100.
    value = round(100 * share, 9)
    return f"<{least:g}%" if 0 < value < least else f"{value:.{digits}f}%"


def exploitability(value: float, lower_bound: bool) -> str:
    """Zero claims an equilibrium, so a figure that is not zero is never rounded to it."""
    if value < NOISE or round(value, 3):
        return ("≥ " if lower_bound else "") + number(value, 3)
    return f"≥ {value:.1g}" if lower_bound else "<0.001"


def plural(amount: int, noun: str, nouns: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else nouns or noun + 's'}"


def words(name: str) -> str:
    return name.replace("_", " ")


def game_title(game: Game | str) -> str:
    """With its parameters. A game whose package has been removed goes by its name."""
    if isinstance(game, str):
        try:
            return game_title(load_game(game))
        except ArenaError:
            return game
    return f"{game.title} {game.name.removeprefix(game.id)}".rstrip()


def format_name(name: str) -> str:
    """A tournament's format, as it is written inside a sentence."""
    return "Swiss" if name == "swiss" else words(name)


def ago(moment: datetime) -> Markup:
    moment = moment.astimezone(UTC)
    seconds = (datetime.now(UTC) - moment).total_seconds()
    spans = (f"{seconds // size:.0f} {unit} ago" for unit, size in TIME_UNITS if seconds >= size)
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        moment.isoformat(), f"{moment:%Y-%m-%d %H:%M} UTC", next(spans, "just now")
    )


def clock(moment: datetime, timezone: str) -> str:
    local = moment.astimezone(ZoneInfo(timezone))
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M %Z}"


def code_spans(text: str) -> Markup:
    """Text, with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def url(*parts: object, **query: object) -> str:
    """A path from its parts, each quoted; and a query without the values that are None."""
    path = "/".join(quote(str(part), safe="/():,=") for part in parts)
    given = urlencode({k: v for k, v in query.items() if v is not None}, doseq=True)
    return f"/{path}?{given}" if given else f"/{path}"


def amended(request: Request, **changes: object) -> str:
    """This page's address with some parameters changed; None takes one away."""
    kept = {name: request.query_params.getlist(name) for name in request.query_params}
    return url(request.scope["path"].lstrip("/"), **(kept | changes))


def sign_in_url(request: Request) -> str:
    """It leads back to this page, unless that answers a form or is itself a way in."""
    way_in = request.url.path.startswith(("/sign", "/set-password"))
    return url("sign-in", next=amended(request) if request.method == "GET" and not way_in else None)


FILTERS = {
    function.__name__: function
    for function in (
        number,
        signed,
        whole,
        digits_for,
        percent,
        exploitability,
        plural,
        words,
        game_title,
        format_name,
        ago,
        clock,
        code_spans,
    )
}
