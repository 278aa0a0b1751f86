"""What every registered game must do.

To write a new game's golden playthrough, run this file with ARENA_WRITE_PLAYTHROUGHS=1 and read
the result. An existing playthrough is never rewritten: a change of behaviour is a new version.
"""

import hashlib
import json
import os
import re
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

from arena.agents.base import Agent
from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.engine.plan import plan_match
from arena.engine.record import Record
from arena.engine.replay import positions, replay
from arena.engine.shard import play_shard
from arena.games.contract import CHANCE, ONLY, blank_actions, view_names
from arena.games.environment import Environment
from arena.games.keys import root_key
from arena.games.registry import load_game
from arena.games.sampling import sample
from arena.games.spaces import TEXT_VIEW
from arena.games.views import show
from tests.support.games import IllegalMover, all_game_names, record_of

PLAYTHROUGHS = Path(__file__).parent / "playthroughs"
TURNS_INSPECTED = 60
TURNS_IN_FULL = 6
ADAPTED_GAMES = [
    "openspiel:goofspiel(num_cards=4)",
    "openspiel:negotiation(enable_utterances=false,num_items=2)",
    "pettingzoo:classic/tictactoe",
    "pettingzoo:mpe/simple_speaker_listener(max_cycles=4)",
]
"""One of each sort: simultaneous, with sampled chance, in turns, and with roles."""


@pytest.fixture(params=[*all_game_names(), *ADAPTED_GAMES])
def game(request):
    return load_game(request.param)


class Talker(Agent):
    """Moves at random, and says something wherever the game lets it."""

    def __init__(self, game):
        self.random = load_agent(AgentSpec("house", "random"), game)
        self.profile = self.random.profile
        self.talks = game.has_speech

    def act(self, decisions):
        answers = self.random.act(decisions)
        words = {int(t): f'I say "{t}"' for t in decisions.tickets} if self.talks else {}
        return replace(answers, speech=words)


@cache
def sample_record(game):
    return record_of(game, Talker(game), episodes=6, seed=1)


def sample_positions(game, episodes=3):
    for index in range(episodes):
        yield from islice(positions(game, sample_record(game).episode(index)), TURNS_INSPECTED)


def look(game, batch, seat, episode=0):
    """All that a seat can be shown, in a form that compares."""
    episodes, seats = np.array([episode]), np.array([seat])
    house_views = [
        house.view
        for house in game.house_agents().values()
        if house.roles is None or game.roles[seat].name in house.roles
    ]
    views = {*game.roles[seat].views, *game.string_views, *house_views} - {None, TEXT_VIEW}
    seen = {view: batch.observe(view, episodes, seats).tolist() for view in views}
    seen["frame"] = batch.frame(episode, [seat])
    if batch.movers(episodes)[0, seat]:
        seen["legal"] = None if game.continuous else batch.legal(episodes, seats).tolist()
        seen["text"] = batch.text(episode, seat) if TEXT_VIEW in game.string_views else None
    return seen


def test_its_names_load_it(game):
    assert load_game(game.key).key == load_game(game.name).key == game.key
    assert game.title
    assert game.rules
    assert "random" in game.house_agents()


def test_a_seed_decides_everything(game):
    again = record_of(game, Talker(game), episodes=6, seed=1)
    other = record_of(game, Talker(game), episodes=6, seed=2)
    assert np.array_equal(again.actions, sample_record(game).actions)
    assert np.array_equal(again.returns, sample_record(game).returns)
    assert not np.array_equal(other.actions, again.actions)


def test_an_episode_does_not_depend_on_its_batch(game):
    whole, agent = sample_record(game), load_agent(AgentSpec("house", "random"), game)
    last = whole.plan.blocks - 1
    alone = play_shard(game, whole.plan.model_copy(update={"shard_blocks": 1}), last, [agent])
    assert np.array_equal(
        alone.episode(len(alone) - 1).actions, whole.episode(len(whole) - 1).actions
    )
    assert np.array_equal(alone.returns, whole.returns[-len(alone) :])


def test_returns_are_as_declared(game):
    record = sample_record(game)
    assert record.finished.all()
    assert not len(record.faults)
    assert -np.inf < game.min_return < game.max_return < np.inf
    assert not game.bounded or (game.min_return <= record.returns).all()
    assert not game.bounded or (record.returns <= game.max_return).all()
    if game.zero_sum:
        assert record.returns.sum(axis=1) == pytest.approx(0, abs=1e-9)


def test_masks_and_views_are_as_declared(game):
    for position in sample_positions(game):
        assert game.simultaneous or len(position.movers) <= 1
        for seat, role in enumerate(game.roles):
            for name, view in role.views.items():
                tensor = position.batch.observe(name, ONLY, np.array([seat]))
                assert (tensor.shape, tensor.dtype) == ((1, *view.shape), view.dtype)
                assert view.low <= tensor.min() <= tensor.max() <= view.high
                assert not view.binary or np.isin(tensor, (0, 1)).all()
        for seat in [] if game.continuous else position.movers:
            legal = position.batch.legal(ONLY, np.array([seat]))
            assert (legal.shape, legal.dtype) == ((1, game.roles[seat].actions.count), bool)
            assert legal[0, position.batch.default_actions(ONLY, np.array([seat]))[0]]


def test_every_printed_move_parses_back(game):
    if TEXT_VIEW not in game.string_views:
        pytest.skip("It has no text view.")
    for position in sample_positions(game):
        for seat in position.movers:
            turn = position.batch.text(0, seat)
            legal = position.batch.legal(ONLY, np.array([seat]))[0].nonzero()[0].tolist()
            assert turn.moves
            if not game.goals:
                assert set(turn.moves) <= set(legal)
            else:
                assert game.goals[0] == game.roles[seat].actions.count
                assert {game.goals[0]} <= set(turn.moves) <= set(game.goals)
                assert {next(position.batch.pursue(0, seat, g)) for g in turn.moves} <= set(legal)
            assert all(turn.find(name) == action for action, name in turn.moves.items())
            assert turn.speech_limit == position.batch.speech_limit(0, seat)


def test_a_stored_record_replays_exactly(game):
    record = Record.from_bytes(sample_record(game).to_bytes())
    for index in range(2):
        frames = replay(game, record.episode(index), informed=range(game.seats))
        assert [frame.over for frame in frames] == [False] * (len(frames) - 1) + [True]
        assert frames[-1].returns == record.returns[index].tolist()
        assert all(isinstance(frame.state["text"], str) for frame in frames)
        json.dumps([frame.model_dump() for frame in frames], allow_nan=False)


def test_a_fork_is_an_equal_and_separate_copy(game):
    for position in islice(sample_positions(game, episodes=1), 8):
        if not game.forkable:
            with pytest.raises(NotImplementedError):
                position.batch.fork(ONLY)
        elif position.movers:
            seat = position.movers[0]
            before = look(game, position.batch, seat)
            twins = position.batch.fork(np.array([0, 0]))
            joint = blank_actions(game, game.seats)
            joint[position.movers] = position.actions
            twins.step(ONLY, joint[None], {})
            assert look(game, twins, seat, episode=1) == before
            assert look(game, position.batch, seat) == before


def advance(game, batch, key):
    """The next event of an episode: who makes it, its options, and a random one of them."""
    waiting, odds = batch.chance(ONLY)
    if len(waiting):
        return {CHANCE: (odds[0] > 0, int(sample(odds, key)[0]))}
    events = {}
    for seat in batch.movers(ONLY)[0].nonzero()[0].tolist():
        legal = batch.legal(ONLY, np.array([seat]))
        events[seat] = (legal[0], int(sample(legal.astype(float), root_key(int(key[0]) + seat))[0]))
    return events


def apply(game, batch, choices):
    if CHANCE in choices:
        batch.deal(ONLY, np.array([choices[CHANCE]]))
        return
    joint = blank_actions(game, game.seats)
    joint[list(choices)] = list(choices.values())
    batch.step(ONLY, joint[None], {})


def test_a_secret_changes_no_view_of_those_who_did_not_see_it(game):
    """Swap a private event for another, play on alike until someone moves, and compare."""
    if game.continuous or not game.forkable:
        pytest.skip("Its episodes cannot be forked into twins, so the game's own tests do this.")
    secrets_tried = 0
    for seed in range(4):
        batch = game.start(root_key(seed))
        for event in range(TURNS_INSPECTED):
            events = advance(game, batch, root_key(1000 * seed + event))
            if not events:
                break
            choices = {actor: choice for actor, (_, choice) in events.items()}
            for actor, (options, choice) in events.items():
                witnesses = batch.witnesses(0, actor)
                others = [option for option in options.nonzero()[0] if option != choice]
                if witnesses is not None and others:
                    swapped = {**choices, actor: int(others[seed % len(others)])}
                    secrets_tried += compare_twins(game, batch, choices, swapped, set(witnesses))
            apply(game, batch, choices)
    assert game.hidden_information or not secrets_tried
    assert secrets_tried or not (game.hidden_information and game.has_chance)


def compare_twins(game, batch, choices, swapped, witnesses):
    twins = [batch.fork(ONLY), batch.fork(ONLY)]
    apply(game, twins[0], choices)
    apply(game, twins[1], swapped)
    while all(len(twin.chance(ONLY)[0]) for twin in twins):
        common = (twins[0].chance(ONLY)[1] * twins[1].chance(ONLY)[1])[0].nonzero()[0]
        if not len(common):
            return False
        for twin in twins:
            twin.deal(ONLY, common[:1])
    if not all(twin.movers(ONLY).any() for twin in twins):
        return False
    assert twins[0].frame(0, []) == twins[1].frame(0, [])
    for seat in set(range(game.seats)) - witnesses:
        assert look(game, twins[0], seat) == look(game, twins[1], seat)
    return True


@pytest.mark.slow
def test_house_agents_play_without_fault(game):
    random = load_agent(AgentSpec("house", "random"), game)
    for name, house in game.house_agents().items():
        agent = load_agent(AgentSpec("house", name), game)
        lineup = [int(role.name not in agent.profile.roles) for role in game.roles]
        agents = [agent, random][: max(lineup) + 1]
        plan = plan_match(game, [a.profile for a in agents], episodes=1, seed=3, lineup=lineup)
        record = play_shard(game, plan, 0, agents)
        assert record.finished.all(), name
        assert not len(record.faults), name
        if house.deterministic and not game.has_chance and len(agents) == 1:
            again = play_shard(game, plan.model_copy(update={"seed": 4}), 0, agents)
            assert np.array_equal(again.actions, record.actions), name


def test_a_house_agent_has_a_mode_only_if_it_has_probabilities(game):
    if game.continuous:
        pytest.skip("Continuous actions have no probabilities.")
    position = next(sample_positions(game))
    seats = np.array(position.movers[:1])
    for name in game.house_agents():
        agent = load_agent(AgentSpec("house", name), game)
        if game.roles[seats[0]].name in agent.profile.roles:
            view = agent.profile.view
            asked = show(game, position.batch, view, ONLY, seats, keys=root_key(0), memory={})
            assert (agent.profile.mode is None) == (agent.probabilities(asked) is None), name


def test_scenarios_seat_house_agents_in_their_roles(game):
    scenarios = game.scenarios()
    assert len({scenario.name for scenario in scenarios}) == len(scenarios) > 0
    for scenario in [] if game.head_to_head else scenarios:
        assert None in scenario.seats
        for role, name in zip(game.roles, scenario.seats, strict=True):
            assert name is None or role.name in (game.house_agents()[name].roles or [role.name])


def test_a_fault_is_handled_by_the_games_rule(game):
    record = record_of(game, IllegalMover(game), episodes=1)
    assert record.finished.all()
    assert set(record.faults[:, 0]) == set(range(len(record)))
    assert replay(game, record.episode(0), informed=[])[-1].over


@pytest.mark.filterwarnings("ignore::UserWarning")  # Advice on style, such as all-zero views.
def test_it_is_a_sound_pettingzoo_environment(game):
    if not game.roles[0].views:
        assert TEXT_VIEW in view_names(game)
        return
    api_test(Environment(game), num_cycles=10)
    seed_test(lambda: Environment(game), num_cycles=10)


def playthrough(game):
    """Each seat's own view in full for the first turns and the last, and as a digest between."""
    episode = sample_record(game).episode(0)
    lines = [game.key, game.rules]
    for position in positions(game, episode):
        in_full = position.turn < TURNS_IN_FULL or not position.movers
        digest = hashlib.sha256()
        for seat in position.movers:
            for view in game.roles[seat].views:
                tensor = position.batch.observe(view, ONLY, np.array([seat]))
                digest.update((tensor.astype(np.float64).round(3) + 0.0).tobytes())
            if TEXT_VIEW in game.string_views:
                turn = position.batch.text(0, seat)
                shown = f"{turn.situation}\nMoves: {', '.join(turn.moves.values())}"
                digest.update(shown.encode())
                if in_full and seat in position.movers[:2]:
                    lines += ["", f"# Seat {seat} sees", shown]
        played = None if position.actions is None else position.actions.round(3).tolist()
        lines.append(f"turn {position.turn}: {position.movers} {played} {digest.hexdigest()[:8]}")
    lines += ["", position.batch.frame(0, range(game.seats))["text"]]
    lines.append(f"returns {np.round(episode.returns, 4).tolist()}")
    return "\n".join(lines) + "\n"


def test_it_matches_its_golden_playthrough(game):
    path = PLAYTHROUGHS / (re.sub(r"[^\w=.-]+", "_", game.key).strip("_") + ".txt")
    if not path.exists() and os.environ.get("ARENA_WRITE_PLAYTHROUGHS"):
        path.write_text(playthrough(game), encoding="utf-8")
    assert playthrough(game) == path.read_text(encoding="utf-8")
