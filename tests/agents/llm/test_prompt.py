"""To write the golden prompts of a new version, run this file with ARENA_WRITE_PLAYTHROUGHS=1."""

import json
import os
import re
from itertools import islice
from pathlib import Path

import pytest

from arena.agents.llm import prompt
from arena.agents.llm.parsing import read_reply
from arena.engine.replay import positions
from arena.games.decisions import Fault
from arena.games.registry import load_game
from arena.games.spaces import TEXT_VIEW
from tests.support.endpoint import Request
from tests.support.games import all_game_names, record_of

GOLDEN = Path(__file__).parent / "prompts"


def turns_of(game, episodes):
    record = record_of(game, episodes=episodes)
    for episode in range(episodes):
        for position in islice(positions(game, record.episode(episode)), 40):
            yield from ((seat, position.batch.text(0, seat)) for seat in position.movers)


@pytest.mark.parametrize("name", all_game_names())
@pytest.mark.slow
def test_every_legal_move_parses_back_as_the_prompt_prints_it(name):
    game = load_game(name)
    if TEXT_VIEW not in game.string_views:
        pytest.skip("it has no text view")
    for _, turn in turns_of(game, episodes=4):
        printed = Request("", {}, {"messages": [{"content": prompt.ask(turn)}]}).legal
        assert printed == list(turn.moves.values())
        for action, move in zip(turn.moves, printed, strict=True):
            for reply in (json.dumps({"move": move}), move, json.dumps(move)):
                parsed = read_reply(reply, turn)
                assert (parsed.fault, parsed.action) == (None, action)


@pytest.mark.parametrize(
    "name",
    [
        "connect_four",
        "tic_tac_toe",
        "kuhn_poker",
        "leduc_poker",
        "prisoners_dilemma(players=3,rounds=4,talk=true)",
    ],
)
def test_each_seat_gets_its_golden_prompt(name):
    game = load_game(name)
    last_turns = dict(turns_of(game, episodes=1))
    assert len(last_turns) == game.seats
    sections = [
        f"# Seat {seat}\n{prompt.full_prompt(game, prompt.ask(turn))}\n"
        for seat, turn in sorted(last_turns.items())
    ]
    for reply, truncated in (("", False), ("Well", False), ('{"move": "?"}', False), ("W", True)):
        parsed = read_reply(reply, last_turns[0], truncated=truncated)
        again = prompt.ask_again(last_turns[0], parsed.fault, parsed.problem)
        sections.append(f"# Re-prompt: {Fault(parsed.fault).label}\n{again}\n")
    path = GOLDEN / (re.sub(r"[^\w=.-]+", "_", prompt.prompt_version(game)) + ".txt")
    if not path.exists() and os.environ.get("ARENA_WRITE_PLAYTHROUGHS"):
        path.write_text("\n".join(sections), encoding="utf-8")
    assert "\n".join(sections) == path.read_text(encoding="utf-8")
