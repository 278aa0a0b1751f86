"""What every registered game must do.

To write a new game's golden playthrough, run this file with ARENA_WRITE_PLAYTHROUGHS=1 and read
the result. An existing playthrough is never rewritten: a change of behaviour is a new version.
"""

import hashlib
import json
import os
import re
import warnings
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

import arena
from arena.agents.base import Agent
from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.engine.plan import plan_match
from arena.engine.record import Record
from arena.engine.replay import positions, replay
from arena.engine.shard import play_shard
from arena.games import catalog
from arena.games.contract import ONLY, blank_actions, view_names
from arena.games.environment import Environment
from arena.games.files import keep, name_for
from arena.games.keys import root_key
from arena.games.registry import load_game
from arena.games.spaces import TEXT_VIEW
from arena.games.views import show
from tests.support.efg import BLUFF
from tests.support.games import IllegalMover, all_game_names, installed_game, record_of
from tests.support.jax_games import SMAX, SPEAKER
from tests.support.manual import blocks
from tests.support.twins import look, secrets_kept

PLAYTHROUGHS = Path(__file__).parent / "playthroughs"
TURNS_INSPECTED = 60
TURNS_IN_FULL = 6
LONG_EPISODE = 500
EFG = name_for(BLUFF.encode())
ADAPTED_GAMES = [
    "openspiel:goofspiel(num_cards=4)",
    "openspiel:negotiation(enable_utterances=false,num_items=2)",
    "openspiel:goofspiel-v1(num_cards=4)",
    "openspiel:negotiation-v1(enable_utterances=false,num_items=2)",
    "openspiel:blackjack",
    "gymnasium:CartPole",
    "gymnasium:Pendulum(max_episode_steps=8)",
    "gymnasium:lbforaging:Foraging-5x5-2p-1f-v3",
    "magent2:battle(map_size=16,max_cycles=4)",
    "momaland:moitem_gathering",
    EFG,
    "pettingzoo:classic/tictactoe",
    "pettingzoo:mpe/simple_speaker_listener(max_cycles=4)",
]
"""One of each sort: simultaneous, with sampled chance, alone, crowded, in turns, with roles."""
FREE_TEXT_GAMES = [
    "pettingzoo:tests.support.free_text:Riddle",
    "textarena:GuessTheNumber-v0",
    "textarena:KuhnPoker-v0",
    "textarena:LiarsDice-v0-small(num_dice=1,players=3)",
]
JAX_GAMES = [SMAX, SPEAKER, "pgx:kuhn_poker", "pgx:tic_tac_toe"]
CHILD_GAME = "rlgym:rocket_league(seconds=2)"
EXAMPLE = "ultimatum"


@pytest.fixture(scope="module", autouse=True)
def _manuals_example(tmp_path_factory):
    """Puts the manual's example into the catalog, as its reader would."""
    keep(BLUFF.encode())
    folder = tmp_path_factory.mktemp("catalog")
    (folder / f"{EXAMPLE}.py").write_text(blocks("docs/adding-a-game.md", "python")[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(catalog, "__path__", [*catalog.__path__, str(folder)])
        yield


NAMES = [*all_game_names(), *ADAPTED_GAMES, *FREE_TEXT_GAMES, CHILD_GAME, EXAMPLE]


# One process imports JAX and traces each game.
COMPILED = [
    pytest.param(name, marks=[pytest.mark.slow, pytest.mark.xdist_group(name.partition(":")[0])])
    for name in JAX_GAMES
]


@pytest.fixture(params=[*dict.fromkeys(NAMES), *COMPILED])
def game(request):
    return installed_game(request.param)


class Talker(Agent):
    """Moves at random, and says something wherever the game lets it."""

    def __init__(self, game):
        self.random = load_agent(AgentSpec("house", game.baseline), game)
        self.profile = self.random.profile
        self.talks = game.has_speech

    def act(self, decisions):
        answers = self.random.act(decisions)
        words = {int(t): f'I say "{t}"' for t in decisions.tickets} if self.talks else {}
        return replace(answers, speech=words) if words else answers


@cache
def sample_record(game):
    return record_of(game, Talker(game), episodes=6, seed=1)


def sample_positions(game, episodes=3):
    for index in range(episodes):
        yield from islice(positions(game, sample_record(game).episode(index)), TURNS_INSPECTED)


def test_its_names_load_it(game):
    assert load_game(game.key).key == load_game(game.name).key == game.key
    assert game.title
    assert (game.kind == "solo") == (game.seats == 1)
    assert game.rules
    assert game.baseline in game.house_agents()


def test_a_seed_decides_everything(game):
    again = record_of(game, Talker(game), episodes=6, seed=1)
    other = record_of(game, Talker(game), episodes=6, seed=2)
    assert np.array_equal(again.actions, sample_record(game).actions)
    assert np.array_equal(again.returns, sample_record(game).returns)
    assert again.speech == sample_record(game).speech
    assert not np.array_equal(other.actions, again.actions) or other.speech != again.speech


def test_an_episode_does_not_depend_on_its_batch(game):
    whole, agent = sample_record(game), load_agent(AgentSpec("house", game.baseline), game)
    last = whole.plan.blocks - 1
    alone = play_shard(game, whole.plan.model_copy(update={"shard_blocks": 1}), last, [agent])
    assert np.array_equal(
        alone.episode(len(alone) - 1).actions, whole.episode(len(whole) - 1).actions
    )
    assert not game.free_text or (
        alone.episode(len(alone) - 1).speech == whole.episode(len(whole) - 1).speech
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
            assert bool(turn.moves) != bool(turn.move_limit) == game.free_text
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
    for index in range(2 if record.lengths[0] < LONG_EPISODE else 1):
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


def test_a_secret_changes_no_view_of_those_who_did_not_see_it(game):
    assert bool(secrets_kept(game)) == game.hidden_information


@pytest.mark.parametrize(
    ("name", "episode", "leak"),
    [
        (EXAMPLE, "Episode", lambda episode: episode.pot),
        ("undercover", "UndercoverEpisode", lambda episode: episode.impostor),
        ("undercover", "UndercoverEpisode", lambda episode: sorted(set(episode.words))),
    ],
)
def test_a_leak_is_noticed(monkeypatch, name, episode, leak):
    game = load_game(name)
    leaky = getattr(import_module(f"{catalog.__name__}.{name}"), episode)
    honest = leaky.briefing
    monkeypatch.setattr(leaky, "briefing", lambda self, seat: f"{honest(self, seat)} {leak(self)}")
    with pytest.raises(AssertionError, match="can tell"):
        secrets_kept(game)


def test_the_manuals_example_plays_a_match():
    def shrewd(observation, legal_actions):
        return 7 if "You answer" in observation else 1

    result = arena.play(EXAMPLE, shrewd, episodes=200, seed=0)
    assert not any(result.agents[0].faults.values())
    assert result.agents[0].mean_return == pytest.approx((5 + 10) / 4, abs=0.3)


@pytest.mark.slow
def test_house_agents_play_without_fault(game):
    random = load_agent(AgentSpec("house", game.baseline), game)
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


def test_it_is_a_sound_pettingzoo_environment(game):
    if not game.roles[0].views or game.free_text:
        assert TEXT_VIEW in view_names(game)
        return
    with warnings.catch_warnings(record=True, action="always") as caught:
        api_test(Environment(game), num_cycles=10)
        seed_test(lambda: Environment(game), num_cycles=10)
    assert {str(each.message) for each in caught} <= explained_warnings(game)


def explained_warnings(game):
    """PettingZoo's advice that follows from what a game declares. Any other is a failure."""
    # An observation is a dictionary, to hold the mask, as in PettingZoo's own classic games.
    explained = {
        "Observation is not a NumPy array",
        "Observation space for each agent probably should be gymnasium.spaces.box or "
        "gymnasium.spaces.discrete",
    }
    if any(role.views != game.roles[0].views for role in game.roles):
        explained |= {"Agents have different observation space sizes"}
        explained |= {"Observations are different shapes"}
    if any(role.actions != game.roles[0].actions for role in game.roles):
        explained |= {"Agents have different action space sizes"}
    view = next(iter(game.roles[0].views))
    blank = [
        not position.batch.observe(view, ONLY, np.array([0])).any()
        for position in sample_positions(game, episodes=1)
    ]
    if blank[0] and not all(blank):  # An empty board or history, which play then fills.
        explained |= {"Observation numpy array is all zeros."}
    return explained


def playthrough(game):
    """Each seat's own view in full for the first turns and the last, and as a digest between."""
    episode = sample_record(game).episode(0)
    lines = [game.key, game.rules]
    quoted = not game.id.startswith("textarena:")  # Its prompts are not Arena's to keep.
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
                if quoted and in_full and seat in position.movers[:2]:
                    lines += ["", f"# Seat {seat} sees", shown]
        played = None if position.actions is None else position.actions.round(3).tolist()
        if game.free_text:
            played = [episode.speech.get((position.turn, seat)) for seat in position.movers]
        lines.append(f"turn {position.turn}: {position.movers} {played} {digest.hexdigest()[:8]}")
    lines += ["", position.batch.frame(0, range(game.seats))["text"]] if quoted else []
    lines.append(f"returns {np.round(episode.returns, 4).tolist()}")
    return "\n".join(lines) + "\n"


def test_it_matches_its_golden_playthrough(game):
    path = PLAYTHROUGHS / (re.sub(r"[^\w=.-]+", "_", game.key).strip("_") + ".txt")
    if not path.exists() and os.environ.get("ARENA_WRITE_PLAYTHROUGHS"):
        path.write_text(playthrough(game), encoding="utf-8")
    assert playthrough(game) == path.read_text(encoding="utf-8")
