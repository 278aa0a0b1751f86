"""What a policy gave each legal move. Records do not keep it, so the agent is asked again."""

from collections import defaultdict
from contextlib import ExitStack
from typing import Any

import numpy as np
from pydantic import BaseModel

from arena.agents.base import Agent as Player
from arena.agents.base import AgentFault
from arena.engine.record import Episode
from arena.engine.replay import Position, positions
from arena.errors import Conflict
from arena.games.contract import ONLY, Game
from arena.games.keys import root_key
from arena.games.registry import load_game
from arena.games.views import show
from arena.services.access import Viewer
from arena.services.agents.running import borrow, load_entry
from arena.services.matches.create import entries_of
from arena.services.matches.replays import find_episode
from arena.services.site import Site
from arena.store.database import Transaction, fetch
from arena.store.tables import Entry, Match

MOST_MOVES = 12


class MoveProbability(BaseModel):
    action: int
    name: str
    probability: float


class MoveProbabilities(BaseModel):
    frame: int
    """The frame that the move led to."""
    seat: int
    moves: list[MoveProbability]
    """The likeliest first, and always the one that was played."""


def askable_agents(db: Transaction, match_id: str, viewer: Viewer) -> dict[int, Entry]:
    """By index in the match: house agents for anyone, files for their owners, endpoints never."""
    match = fetch(db, Match, match_id)
    game = load_game(match.game)
    if game.continuous or game.free_text:
        return {}
    return {
        index: entry
        for index, entry in enumerate(entries_of(db, match))
        if entry.admitted_profile.mode is not None
        and entry.agent.kind in ("house", "file")
        and not entry.agent.deleted
        and (entry.agent.owner is None or viewer.manages(entry.agent.owner.id))
    }


def episode_probabilities(
    site: Site, match_id: str, number: int, viewer: Viewer
) -> list[MoveProbabilities]:
    with site.database.reading() as db:
        match = fetch(db, Match, match_id)
        episode = find_episode(db, site, match, number)
        entries = askable_agents(db, match_id, viewer)
    if not episode.finished:
        raise Conflict(f"Episode {number} is still being played. Ask again once it is over.")
    game = load_game(match.game)
    with ExitStack() as stack:
        # An upload that Arena did not rebuild runs in a confined child, which is not kept.
        players = {
            index: stack.enter_context(
                borrow(site, entry, game)
                if entry.rebuilt or entry.agent.kind == "house"
                else load_entry(site, entry, game)
            )
            for index, entry in entries.items()
        }
        return _ask_throughout(game, episode, players)


def _ask_throughout(
    game: Game, episode: Episode, players: dict[int, Player]
) -> list[MoveProbabilities]:
    """Every turn is asked in order, openings too, so that a recurrent policy's memory is right."""
    memories: dict[int, dict[str, Any]] = defaultdict(dict)
    found = []
    for position in positions(game, episode):
        for seat in position.movers:
            agent = episode.occupants[seat]
            if agent in players:
                moves = _ask(game, position, seat, players[agent], memories[agent])
                if moves and position.turn >= episode.opening_length:
                    found.append(MoveProbabilities(frame=position.turn + 1, seat=seat, moves=moves))
    return found


def _ask(
    game: Game, position: Position, seat: int, player: Player, memory: dict[str, Any]
) -> list[MoveProbability]:
    view, seats = player.profile.view, np.array([seat])
    decisions = show(game, position.batch, view, ONLY, seats, keys=root_key(0), memory=memory)
    try:
        rows = player.probabilities(decisions)
    except AgentFault:
        return []
    if rows is None or not np.isfinite(rows).all():
        return []
    weights = rows[0]
    played = None if position.actions is None else position.actions[position.movers.index(seat)]
    if played is not None:
        player.played(decisions, np.array([played]))
    legal = sorted(decisions.legal[0].nonzero()[0].tolist(), key=lambda action: -weights[action])
    return [
        MoveProbability(
            action=action,
            name=position.batch.move_name(0, seat, action),
            probability=weights[action],
        )
        for place, action in enumerate(legal)
        if place < MOST_MOVES or action == played
    ]
