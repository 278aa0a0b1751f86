"""Chess, with OpenSpiel's rules, action ids and tensor. As there, Black has the first seat."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any, Self

import numpy as np
import pyspiel
from pydantic import Field

from arena.games.adapters.openspiel.game import OpenSpielBatch, OpenSpielGame
from arena.games.arrays import Array, Floats, Ints, Json, Keys, objects
from arena.games.decisions import Board, TextTurn
from arena.games.house import RANDOM, HouseAgent, maximising
from arena.games.optional import Judge, Notation
from arena.games.options import Options
from arena.games.speech import tidy_speech

BLACK, WHITE = 0, 1
ACTION_COUNT = 4674
MOVES_VIEW = "moves"
"""The moves so far in UCI, and the legal ones by action id."""
JUDGE_DEPTH, JUDGE_MARGIN = 4, 20
STOCKFISH_DEPTH = 10
PGN_WIDTH = 79


def write_pgn(
    actions: Sequence[int],
    names: Sequence[str],
    returns: Sequence[float] | None,
    day: date,
    number: int,
) -> str:
    state = pyspiel.load_game("chess").new_initial_state()
    moves = _numbered(_play_out(state, actions))
    result = "*" if returns is None else ("0-1", "1/2-1/2", "1-0")[round(returns[WHITE]) + 1]
    tags = {"Event": "Arena", "Site": "?", "Date": f"{day:%Y.%m.%d}", "Round": str(number + 1)}
    tags |= {"White": names[WHITE], "Black": names[BLACK], "Result": result}
    if returns is not None and not state.is_terminal():
        tags["Termination"] = "rules infraction"
    header = [f'[{tag} "{_escaped(value)}"]' for tag, value in tags.items()]
    lines = textwrap.wrap(f"{moves} {result}".strip(), PGN_WIDTH, break_on_hyphens=False)
    return "\n".join([*header, "", *lines, "", ""])


def _values(views: Array, depth: int, *, quiet: bool = True, margin: int = 0) -> Floats:
    from arena.games.search.chess import move_values

    values = np.full((len(views), ACTION_COUNT), -np.inf, dtype=np.float32)
    for row, (history, moves) in enumerate(views):
        found = move_values(history, list(moves.values()), depth, quiet=quiet, margin=margin)
        values[row, list(moves)] = found
    return values


def _stockfish_values(path: str, views: Array) -> Floats:
    from arena.games.search.stockfish import move_values

    values = np.full((len(views), ACTION_COUNT), -np.inf, dtype=np.float32)
    found = move_values(path, [history for history, _ in views], STOCKFISH_DEPTH, JUDGE_MARGIN)
    for row, scores in enumerate(found):
        moves = views[row][1]
        values[row, list(moves)] = [scores.get(move, -np.inf) for move in moves.values()]
    return values


class Chess(OpenSpielGame):
    id = "chess"
    version = 1
    title = "Chess"
    move_notation = ""
    board_style = "chess"
    rules = (
        "Standard chess. White moves first. Checkmate wins. Stalemate, too little material to "
        "mate, a position that occurs for the third time, and fifty moves by each side without "
        "a capture or a pawn move are all draws, without being claimed. In the diagram, capital "
        "letters are White's pieces. Write a move in standard algebraic notation (SAN), such as "
        "e4, Nxf3, O-O or e8=Q, or in UCI notation, such as e2e4, e1g1 or e7e8q."
    )
    drawing = "chess"
    first_seat = 1
    opening_length = 4
    notation = Notation(".pgn", "application/vnd.chess-pgn", write_pgn)

    def __init__(self, parameters: Options) -> None:
        super().__init__(parameters, {"name": "chess"})

    @property
    def judge(self) -> Judge:
        from arena.games.search.stockfish import engine_name, find_stockfish

        searcher = f"a search {JUDGE_DEPTH} plies deep"
        values, positions = partial(_values, depth=JUDGE_DEPTH, margin=JUDGE_MARGIN), 400
        if path := find_stockfish():
            searcher = f"{engine_name(path)} to depth {STOCKFISH_DEPTH}"
            values, positions = partial(_stockfish_values, path), 200
        description = f"{searcher}, within {JUDGE_MARGIN} centipawns"
        return Judge(description, MOVES_VIEW, values, positions, tolerance=JUDGE_MARGIN)

    def start(self, deals: Keys) -> "ChessBatch":
        return ChessBatch(self, self.new_states(deals))

    def seat_name(self, seat: int) -> str:
        return ("Black", "White")[seat]

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {
            "random": RANDOM,
            "greedy": HouseAgent(
                "Mates in one, or takes what it can, without a thought for the reply.",
                lambda game, options: maximising(partial(_values, depth=1, quiet=False)),
                MOVES_VIEW,
            ),
            "search": HouseAgent(
                "Alpha-beta search on material and position, with captures played out.",
                lambda game, options: maximising(partial(_values, depth=options.depth)),
                MOVES_VIEW,
                ChessSearchOptions,
            ),
        }


class ChessSearchOptions(Options):
    depth: int = Field(2, ge=1, le=6, description="Plies to look ahead.")


class ChessBatch(OpenSpielBatch):
    def __init__(self, game: Chess, states: list[Any]) -> None:
        super().__init__(game, states)
        self._sheets: dict[int, tuple[Any, list[str]]] = {}

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        if view != MOVES_VIEW:
            return super().observe(view, episodes, seats)
        return objects(
            [
                ([move.to_lan() for move in state.moves_history()], _uci_moves(state))
                for state in self.states[episodes]
            ]
        )

    def text(self, episode: int, seat: int) -> TextTurn:
        state = self.states[episode]
        moves = {action: state.action_to_string(action) for action in state.legal_actions()}
        aliases = {uci: action for action, uci in _uci_moves(state).items()}
        for action, san in moves.items():
            bare = san.rstrip("+#")
            aliases |= dict.fromkeys((bare, san.replace("O", "0"), bare.replace("O", "0")), action)
        board = Board(f"FEN: {state}\n{_diagram(state)}", _grid(state), "87654321", "abcdefgh")
        situation = (
            f"You are {self.game.seat_name(seat)}.\n"
            f"Moves so far: {_numbered(self._score_sheet(episode)) or 'none'}\n"
            f"{board.text}"
        )
        return TextTurn(situation, moves, aliases, board=board)

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        state = self.states[episode]
        history = state.moves_history()
        return {
            "text": _diagram(state),
            "fen": str(state),
            "grid": _grid(state),
            "last": history[-1].to_lan() if history else None,
            "check": any(name[-1] in "+#" for name in self._score_sheet(episode)[-1:]),
            "moves": {uci: action for action, uci in _uci_moves(state).items()},
        }

    def fork(self, episodes: Ints) -> Self:
        twin = super().fork(episodes)
        twin._sheets = {}
        return twin

    def _score_sheet(self, episode: int) -> list[str]:
        """The moves in SAN. A second state follows behind, as SAN needs the position before."""
        if episode not in self._sheets:
            self._sheets[episode] = self.game.library.new_initial_state(), []
        follower, names = self._sheets[episode]
        names += _play_out(follower, self.states[episode].history()[len(names) :])
        return names


def _uci_moves(state: Any) -> dict[int, str]:
    board = state.board()
    return {a: pyspiel.chess.action_to_move(a, board).to_lan() for a in state.legal_actions()}


def _play_out(state: Any, actions: Sequence[int]) -> list[str]:
    """Play the actions, and give each in SAN."""
    names = []
    for action in actions:
        names.append(state.action_to_string(action))
        state.apply_action(action)
    return names


def _numbered(moves: Sequence[str]) -> str:
    return " ".join(
        move if ply % 2 else f"{ply // 2 + 1}. {move}" for ply, move in enumerate(moves)
    )


def _escaped(value: str) -> str:
    return tidy_speech(value, 200).replace("\\", "\\\\").replace('"', '\\"')


def _grid(state: Any) -> list[str]:
    """From the eighth rank down."""
    placement = str(state).split()[0]
    return "".join("." * int(c) if c.isdigit() else c for c in placement).split("/")


def _diagram(state: Any) -> str:
    ranks = [f"{8 - row} {' '.join(pieces)}" for row, pieces in enumerate(_grid(state))]
    return "\n".join([*ranks, "  a b c d e f g h"])


GAME = Chess
