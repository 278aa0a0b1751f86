"""Template filters: how pages write numbers, times and addresses."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from statistics import fmean
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from fastapi import Request
from markupsafe import Markup, escape

from arena.errors import ArenaError
from arena.games.contract import Game
from arena.games.names import stem_of
from arena.games.registry import load_game
from arena.matchmaking.formats import FORMATS
from arena.reports import numbers
from arena.settings import bundled

NOTHING = "–"
TIME_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


def _on_a_page(write: Callable[..., str]) -> Callable[..., str]:
    return lambda *given: numbers.typeset(write(*given)) or NOTHING


_FAULTS = {
    "crash": ["crash", "crashes"],
    "illegal": ["illegal move"],
    "unparsable": ["unreadable reply", "unreadable replies"],
    "truncated": ["reply cut short", "replies cut short"],
    "empty": ["empty reply", "empty replies"],
    "nan": ["NaN output"],
}


def plural(amount: int, noun: str, nouns: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else nouns or noun + 's'}"


def faults(counts: dict[str, int]) -> str:
    """Such as "2 crashes, 1 timeout"."""
    return ", ".join(plural(count, *_FAULTS.get(kind, [kind])) for kind, count in counts.items())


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
    return FORMATS[name].title


def ago(moment: datetime, *, seconds: bool = False) -> Markup:
    moment = moment.astimezone(UTC)
    age = (datetime.now(UTC) - moment).total_seconds()
    units = [*TIME_UNITS, ("s", 1)] if seconds else TIME_UNITS
    spans = (f"{age // size:.0f} {unit} ago" for unit, size in units if age >= size)
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        moment.isoformat(), f"{moment:%Y-%m-%d %H:%M} UTC", next(spans, "just now")
    )


def clock(moment: datetime, timezone: str) -> str:
    local = moment.astimezone(ZoneInfo(timezone))
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M %Z}"


def local_time(moment: datetime, timezone: str) -> str:
    """As a `datetime-local` field holds it."""
    return f"{moment.astimezone(ZoneInfo(timezone)):%Y-%m-%dT%H:%M}"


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


_NUMBERS = (
    "number",
    "signed",
    "whole",
    "percent",
    "interval",
    "exploitability",
    "duration",
    "dollars",
)
_OTHERS = (
    faults,
    numbers.digits_for,
    plural,
    words,
    game_title,
    format_name,
    ago,
    clock,
    code_spans,
)


def parties(
    game: Game, names: Sequence[str], returns: Sequence[float] = ()
) -> list[tuple[str, str, float]]:
    """A crowd's seats by agent and by sort: each party's agent, its size and its mean return."""
    found: dict[tuple[str, str], list[float]] = {}
    for seat, (name, earned) in enumerate(zip_longest(names, returns, fillvalue=0.0)):
        found.setdefault((str(name), stem_of(game.seat_name(seat))), []).append(float(earned))
    return [(name, f"{len(own)} × {stem}", fmean(own)) for (name, stem), own in found.items()]


FILTERS: dict[str, Callable[..., object]]
FILTERS = {name: _on_a_page(getattr(numbers, name)) for name in _NUMBERS}
FILTERS |= {function.__name__: function for function in (*_OTHERS, local_time)}


def drawing_files(game: Game) -> dict[str, str]:
    """The addresses of its `script` and `stylesheet`, for those that exist."""
    folder = bundled("web") / "static" / "drawings"
    names = {"script": f"{game.drawing}.js", "stylesheet": f"{game.drawing}.css"}
    return {
        part: f"/static/drawings/{name}"
        for part, name in names.items()
        if game.drawing and (folder / name).is_file()
    }
