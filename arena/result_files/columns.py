"""Finding the header of a list of games, and the columns that say who played and who won."""

import re
from dataclasses import dataclass, replace
from itertools import chain

from arena.errors import BadInput
from arena.result_files.options import RateOptions
from arena.result_files.table import HEADER_SEARCH_ROWS, Row, Table

Pair = tuple[str, str]

HEADINGS_SHOWN = 15

_SIDES = [
    ("left", "right"),
    ("a", "b"),
    ("home", "away"),
    ("white", "black"),
    ("first", "second"),
    ("1", "2"),
    ("0", "1"),
    ("x", "y"),
]
_NAME_WORDS = ["", "model", "agent", "player", "p", "team", "name", "bot", "engine", "policy"]
_SCORE_WORDS = ["score", "points", "goals", "return", "reward", "winner"]
_RESULT_HEADINGS = ["winner", "result", "outcome", "score"]
_WINS_AND_LOSSES = [("wins", "losses"), ("win", "loss"), ("won", "lost"), ("w", "l")]
_DRAW_HEADINGS = ["draws", "ties", "draw", "tie", "drawn", "tied", "d", "t"]
_GAMES_HEADINGS = ["games", "played", "ngames", "numgames", "total", "count"]


@dataclass(frozen=True)
class Columns:
    """With no `winner`, `scores` or `counts`, the first agent is the one that won."""

    header: Row
    names: tuple[int, int]
    sides: Pair
    """The words that tell the two name columns apart, such as "home" and "away"."""
    winner: int | None = None
    scores: tuple[int, int] | None = None
    counts: tuple[int, ...] = ()
    """The first agent's wins, its losses, and perhaps the draws."""
    games: int | None = None
    """How many games the row stands for."""

    @property
    def results(self) -> tuple[int, ...]:
        return (self.winner,) if self.winner is not None else self.scores or self.counts


def squeezed(text: str) -> str:
    """A heading or label without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold())


def is_games_header(cells: list[str], options: RateOptions) -> bool:
    return bool(_layouts(Row(0, cells), options))


def find_columns(table: Table, options: RateOptions) -> Columns:
    if (options.first is None) != (options.second is None):
        raise BadInput("Name both agents' columns, with --first and --second.")
    if (options.first_score is None) != (options.second_score is None):
        raise BadInput("Name both score columns, with --first-score and --second-score.")
    if options.winner and options.first_score:
        raise BadInput("Name either the winner's column or the two score columns, not both.")

    top = table.top[:HEADER_SEARCH_ROWS]
    for position, header in enumerate(top):
        if layouts := _layouts(header, options):
            return _choose(table, layouts, table.top[position + 1 :])

    header = max(top, key=lambda row: len(row.cells))
    headings = ", ".join(repr(cell[:40]) for cell in header.cells[:HEADINGS_SHOWN])
    present = set(map(squeezed, header.cells))
    if absent := [name for name in _asked(options) if squeezed(name) not in present]:
        raise table.error(header, f"there is no column {absent[0]!r}. Choose from {headings}.")
    raise table.error(
        header,
        f"the headings {headings} do not show who played and who won. Use a header such as "
        "model_a,model_b,winner or player1,player2,wins,losses,draws; or name the columns with "
        "--first and --second, and --winner or --first-score and --second-score. "
        "For a table of numbers, add --payoffs or --tasks.",
    )


def known_headings(options: RateOptions) -> set[str]:
    """Every heading, squeezed, that can bear on how a list of games is read."""
    pairs = list(_WINS_AND_LOSSES)
    for pair, sides in _name_headings(options).items():
        words = [*_SCORE_WORDS, "wins"]
        pairs += [pair, *_spellings(pair, words), *_spellings(sides, words)]
    single = [*_RESULT_HEADINGS, *_DRAW_HEADINGS, *_GAMES_HEADINGS, *map(squeezed, _asked(options))]
    return {*single, *chain.from_iterable(pairs)}


def _asked(options: RateOptions) -> list[str]:
    named = options.first, options.second, options.winner, options.first_score, options.second_score
    return [name for name in named if name]


def _name_headings(options: RateOptions) -> dict[Pair, Pair]:
    """The headings that the two agents' columns may have, with the words that tell them apart."""
    known = {
        (first + ending, second + ending): sides
        for sides in _SIDES
        for first, second in _spellings(sides, _NAME_WORDS)
        for ending in ("", "name")
    }
    known |= {(word, "opponent"): ("", "opponent") for word in _NAME_WORDS if word}
    known |= {pair: pair for pair in [("winner", "loser"), ("winnername", "losername")]}
    if options.first and options.second:
        chosen = squeezed(options.first), squeezed(options.second)
        return {chosen: known.get(chosen, chosen)}
    return known


def _spellings(sides: Pair, words: list[str]) -> list[Pair]:
    first, second = sides
    before = [(word + first, word + second) for word in words]
    return before + [(first + word, second + word) for word in words if word]


def _layouts(header: Row, options: RateOptions) -> list[Columns]:
    """Every way of reading this row as the header."""
    headings = [squeezed(cell) for cell in header.cells]
    distinct = set(headings)

    def located(pairs: list[Pair]) -> list[tuple[int, int]]:
        present = [pair for pair in pairs if pair[0] != pair[1] and distinct.issuperset(pair)]
        return [(headings.index(first), headings.index(second)) for first, second in present]

    def first_of(wanted: list[str]) -> list[int]:
        return [headings.index(heading) for heading in wanted if heading in headings][:1]

    results = [squeezed(options.winner)] if options.winner else _RESULT_HEADINGS

    layouts = []
    for pair, sides in _name_headings(options).items():
        for names in located([pair]):
            score_headings = _spellings(pair, _SCORE_WORDS) + _spellings(sides, _SCORE_WORDS)
            if options.first_score and options.second_score:
                score_headings = [(squeezed(options.first_score), squeezed(options.second_score))]
            scores = [] if options.winner else located(score_headings)
            winners = [h for h in results if h in headings and h not in pair]
            counts = located(
                _spellings(pair, ["wins"]) + _spellings(sides, ["wins"]) + _WINS_AND_LOSSES
            )
            # Beside a result, wins and losses are the players' records. A score follows from them.
            stated = options.winner or options.first_score or set(winners) - {"score"}
            repeats = next(iter(first_of(["count"])), None)
            layout = Columns(header, names, sides, games=repeats)
            if counts and not stated and pair[0] not in ("winner", "winnername"):
                games = next(iter(first_of(_GAMES_HEADINGS)), None)
                tally = (*counts[0], *first_of(_DRAW_HEADINGS))
                layouts.append(replace(layout, counts=tally, games=games))
            elif scores and (options.first_score or winners[:1] != ["winner"]):
                layouts.append(replace(layout, scores=scores[0]))
            elif winners and not options.first_score:
                layouts.append(replace(layout, winner=headings.index(winners[0])))
            elif pair[0] in ("winner", "winnername"):
                layouts.append(layout)
    return layouts


def _choose(table: Table, layouts: list[Columns], body: list[Row]) -> Columns:
    """Files often hold ids beside names, and the loser beside the two players."""

    def merit(layout: Columns) -> tuple[bool, bool]:
        named = not all(row.cell(layout.names[0]).isdigit() for row in body[:HEADER_SEARCH_ROWS])
        return named, bool(layout.results)

    best, *others = sorted(layouts, key=merit, reverse=True)
    header = best.header
    if others and merit(others[0]) == merit(best):
        choices = [" and ".join(repr(header.cell(c)) for c in x.names) for x in (best, others[0])]
        raise table.error(
            header,
            f"the agents may be in {choices[0]}, or in {choices[1]}. "
            "Choose with --first and --second.",
        )
    headings = [squeezed(cell) for cell in header.cells]
    for column in (*best.names, *best.results, best.games):
        if column is not None and headings.count(headings[column]) > 1:
            raise table.error(
                header, f"two columns are headed {header.cell(column)!r}. Rename one."
            )
    return best
