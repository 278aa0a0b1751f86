"""In a child: mends TextArena's rules where they crash or stall, mostly as a game ends."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import textarena


def _mend_stratego(rules: Any) -> None:
    """It keeps a defused bomb among its owner's pieces, and later fails on the empty square."""
    check_winner = rules._check_winner

    def check_standing_pieces(env: Any) -> Any:
        for player, squares in env.player_pieces.items():
            owners = [(env.board[row][column] or {}).get("player") for row, column in squares]
            squares[:] = [at for at, owner in zip(squares, owners, strict=True) if owner == player]
        return check_winner(env)

    rules._check_winner = check_standing_pieces


def _mend_quantum_tic_tac_toe(rules: Any) -> None:
    """A move needs two open cells. It plays on with fewer, so that the mover could only forfeit."""
    resolve_cycles = rules._resolve_cycles

    def resolve_or_draw(env: Any) -> None:
        resolve_cycles(env)
        if not env.state.done and sum(row.count("") for row in env.state.game_state["board"]) < 2:
            env.state.set_draw(reason="No two cells are open, so the game is a draw.")

    rules._resolve_cycles = resolve_or_draw


def _mend_ultimate_tic_tac_toe(rules: Any) -> None:
    """It sees a draw only once every small board is won, and waits for ever if one is drawn."""
    rules._is_draw = lambda env: all(map(env._board_is_full, env.state.game_state["board"]))


def _mend_tak(rules: Any) -> None:
    """It names the winner by a keyword that its state does not take."""
    set_winner = textarena.TwoPlayerState.set_winner

    def either(state: Any, *arguments: Any, **named: Any) -> None:
        set_winner(state, *arguments, **{key.removesuffix("s"): named[key] for key in named})

    textarena.TwoPlayerState.set_winner = either


def _mend_fifteen_puzzle(rules: Any) -> None:
    """Once solved, it calls a method that only states of several players have."""

    def solved(state: Any, player_ids: list[int], reason: str) -> None:
        state.set_outcome(1, reason)

    textarena.SinglePlayerState.set_winners = solved


def _mend_ending(scores: Callable[[Any], dict[int, float]], rules: Any) -> None:
    """With three players or more, it ends by a method that only a state of one has."""
    end_game = rules._end_game

    def end(env: Any) -> Any:
        def name_winners(reward: float, reason: str) -> None:
            final = scores(env.state.game_state)
            env.state.set_winners([p for p in final if final[p] == max(final.values())], reason)

        env.state.set_outcome = name_winners
        try:
            return end_game(env)
        finally:
            del env.state.set_outcome

    rules._end_game = end


def _mend_briscola(rules: Any) -> None:
    """Three play without one of the twos. It deals all 40 cards, and ends on an empty hand."""
    _mend_ending(lambda state: state["points_won"], rules)
    deal = rules._init_game

    def deal_evenly(env: Any) -> None:
        if len(env.deck) % env.state.num_players:
            env.deck.remove(next(card for card in env.deck if card["rank"] == "2"))
        deal(env)

    rules._init_game = deal_evenly


MENDS: dict[str, Callable[[Any], None]] = {
    "BriscolaEnv": _mend_briscola,
    "FifteenPuzzleEnv": _mend_fifteen_puzzle,
    "GolfEnv": partial(
        _mend_ending, lambda state: {p: -own["score"] for p, own in state["players"].items()}
    ),
    "QuantumTicTacToeEnv": _mend_quantum_tic_tac_toe,
    "StrategoEnv": _mend_stratego,
    "TakEnv": _mend_tak,
    "UltimateTicTacToeEnv": _mend_ultimate_tic_tac_toe,
}
"""By the class of the rules, which each is given once."""
