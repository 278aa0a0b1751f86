"""Who played whom in a PGN file, from which opening, and how it ended. No move is checked."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from arena.errors import BadInput
from arena.result_files.text import LONGEST, Text

_TAG = r'\[[ \t]*(?P<tag>\w+)[ \t]+"(?P<value>[^\n]{0,1000}?)(?<![^\\]\\)"[ \t]*\]'
# Comments are matched so that a tag or a result quoted inside one is passed over.
_TOKEN = re.compile(
    rf"{_TAG}|\{{[^{{}}]*\}}|;[^\n]*|^%[^\n]*|(?<![^\s)}}])(?P<end>1-0|0-1|1/2-1/2|\*)(?!\S)",
    re.MULTILINE,
)
_TOKEN_OR_OPEN_COMMENT = re.compile(rf"{_TOKEN.pattern}|(?P<open>\{{[^{{}}]*\Z)", re.MULTILINE)
# Inside a cell of CSV the quotes of a tag are doubled.
_FIRST_TAG = re.compile(r'^[ \t]*\[[ \t]*\w+[ \t]+"[^"\n][^\n]{0,1000}?"[ \t]*\]', re.MULTILINE)
_MOVE = re.compile(r"\b[a-hKQRBNO][\w=-]+")
_ESCAPE = re.compile(r'\\(["\\])')
_USUAL_START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -"

OPENING_PLIES = 8


class Opening(NamedTuple):
    round: tuple[str, str] | None
    """The event and its round."""
    position: str
    """Empty for the usual start."""
    moves: tuple[str, ...]


class PgnGame(NamedTuple):
    line: int
    white: str
    black: str
    result: str
    opening: Opening


def first_tag_line(text: str) -> int | None:
    tag = _FIRST_TAG.search(text, 0, 10_000)
    return text.count("\n", 0, tag.start()) + 1 if tag else None


def read_pgn(source: Text) -> Iterator[PgnGame]:
    """A game ends at its result, or where a tag comes for the second time."""
    tags: dict[str, str] = {}
    moves: list[str] = []
    first_line = 1
    for token, line, read in _tokens(source):
        if tags and len(moves) < OPENING_PLIES:
            moves += _MOVE.findall(
                token.string, read, min(token.start(), read + 40 * OPENING_PLIES)
            )
        tag = (token["tag"] or "").casefold()
        if tags and (
            token["end"] or (tag in tags and tag in ("event", "white", "black", "result"))
        ):
            yield _game(first_line, tags, moves, token["end"] or "*")
            tags, moves = {}, []
        if tag:
            first_line = first_line if tags else line
            tags[tag] = _ESCAPE.sub(r"\1", token["value"])
    if tags:
        yield _game(first_line, tags, moves, "*")


def _tokens(source: Text) -> Iterator[tuple[re.Match[str], int, int]]:
    """Each with its line, and the place in its string where the token before it ended."""
    text, line, counted, read = "", 1, 0, 0
    for piece in chain(source.whole_lines(), [""]):
        line += text.count("\n", counted, read)
        if len(text) - read > LONGEST:
            raise BadInput(
                f"{source.file_name}, line {line}: no tag or result follows within {LONGEST:,} "
                "characters. Close any comment that is left open."
            )
        # One character stays, since a token may look behind itself.
        text = text[max(read - 1, 0) :] + piece
        counted = read = min(read, 1)
        for token in (_TOKEN_OR_OPEN_COMMENT if piece else _TOKEN).finditer(text, read):
            if token.lastgroup == "open":
                break
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            yield token, line, read
            read = token.end()


def _game(line: int, tags: dict[str, str], moves: list[str], ending: str) -> PgnGame:
    white, black = tags.get("white", ""), tags.get("black", "")
    # "?" is PGN for an unknown player, and all unknown players are not one agent.
    result = "*" if "?" in (white, black) else tags.get("result", ending)
    number, position = tags.get("round", "").strip("?- "), " ".join(tags.get("fen", "").split()[:4])
    opening = Opening(
        (tags.get("event", ""), number) if number else None,
        "" if position == _USUAL_START else position,
        tuple(moves[:OPENING_PLIES]),
    )
    return PgnGame(line, white, black, result, opening)
