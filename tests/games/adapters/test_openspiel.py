import numpy as np
import pyspiel
import pytest

from arena.engine.replay import positions, replay
from arena.errors import ArenaError
from arena.games.contract import ONLY, Kind, forfeit_returns
from arena.games.registry import load_game
from tests.support.games import record_of


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ("openspiel:connect_four", "openspiel:connect_four-v2"),
        ("openspiel:connect_four(rows=6, columns=7)", "openspiel:connect_four-v2"),
        (
            "openspiel:nim(pile_sizes=2;3,is_misere=False)",
            "openspiel:nim-v2(is_misere=false,pile_sizes=2;3)",
        ),
        ("openspiel:misere(game=mnk(n=4,m=15,k=3))", "openspiel:misere-v2(game=mnk(k=3,n=4))"),
    ],
)
def test_one_game_has_one_key(given, key):
    game = load_game(given)
    assert game.key == load_game(key).key == load_game(game.name).key == key


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("conect_four", "Did you mean openspiel:connect_four"),
        ("connect_four-v3", "no version 3"),
        ("connect_four(row=5)", "no parameter 'row'. Choose from: "),
        ("connect_four(rows=five)", "must be a whole number"),
        ("nim(is_misere=1)", "must be true or false"),
        ("mfg_garnet", "mean-field"),
        ("misere", "cannot load without parameters"),
        ("efg_game(filename=game.efg)", "reads its rules from a file"),
        ("bargaining(instances_file=deals.txt)", "names a file"),
        ("zerosum(game=colored_trails(boards_file=boards.txt))", "names a file"),
        ("negotiation(rng_seed=1)", "Arena sets rng_seed"),
        ("misere(game=negotiation)", "could not be replayed"),
        ("hanabi(players=9)", "cannot play openspiel:hanabi"),  # The library aborts the process.
        ("hanabi(random_start_player=true,players=5)", "cannot be replayed"),
    ],
)
def test_a_refusal_gives_its_reason(name, reason):
    with pytest.raises(ArenaError, match=reason):
        load_game(f"openspiel:{name}")


@pytest.mark.parametrize("name", ["connect_four", "leduc_poker", "goofspiel", "othello", "pig"])
def test_an_episode_is_the_librarys_own(name):
    """The record, applied to a bare state, meets the same masks, tensors and returns."""
    game, library = load_game(f"openspiel:{name}"), pyspiel.load_game(name)
    episode = record_of(game, episodes=4).episode(3)
    state, actions = library.new_initial_state(), episode.actions.tolist()
    recalls = library.get_type().provides_information_state_tensor
    for position in positions(game, episode):
        while state.is_chance_node():
            state.apply_action(actions.pop(0))
        for seat in position.movers:
            seats = np.array([seat])
            tensor = state.information_state_tensor if recalls else state.observation_tensor
            assert position.batch.observe("openspiel", ONLY, seats).ravel().tolist() == tensor(seat)
            legal = position.batch.legal(ONLY, seats)[0].nonzero()[0].tolist()
            assert legal == state.legal_actions(seat)
        if state.is_simultaneous_node():
            state.apply_actions([actions.pop(0) for _ in position.movers])
        elif position.movers:
            state.apply_action(actions.pop(0))
    assert state.is_terminal()
    assert state.returns() == episode.returns


def test_chance_follows_the_librarys_odds():
    """Under random play, the first seat of Kuhn poker expects 1/8."""
    returns = record_of("openspiel:kuhn_poker", episodes=2048).returns[:, 0]
    assert returns.mean() == pytest.approx(1 / 8, abs=0.1)


def test_sampled_chance_differs_by_deal_and_is_rebuilt():
    game = load_game("openspiel:negotiation")
    record = record_of(game, episodes=12)
    replays = [replay(game, record.episode(n), informed=[0, 1]) for n in range(len(record))]
    assert [frames[-1].returns for frames in replays] == record.returns.tolist()
    assert len({frames[0].state["text"] for frames in replays}) == record.plan.blocks


def test_a_spectator_is_shown_no_secret():
    game = load_game("openspiel:leduc_poker")
    frames = replay(game, record_of(game).episode(0), informed=[])
    assert len({frame.state["text"] for frame in frames}) == 1
    assert {move.action for frame in frames for move in frame.moves} == {None}


@pytest.mark.parametrize(
    ("name", "kind", "head_to_head", "for_chips"),
    [
        ("oware", Kind.COMPETITIVE, True, False),
        ("gin_rummy", Kind.COMPETITIVE, True, True),
        ("euchre", Kind.COMPETITIVE, False, True),
        ("tiny_hanabi", Kind.COOPERATIVE, False, False),
        ("matrix_pd", Kind.MIXED_MOTIVE, False, False),
    ],
)
def test_it_is_rated_by_its_kind(name, kind, head_to_head, for_chips):
    game = load_game(f"openspiel:{name}")
    assert (game.kind, game.head_to_head, game.for_chips) == (kind, head_to_head, for_chips)


def test_partners_stay_together_and_forfeit_together():
    game = load_game("openspiel:euchre")
    assert [scenario.seats for scenario in game.scenarios()] == [(None, "random", None, "random")]
    seating = record_of(game, "random", "random", episodes=1).plan.seating
    assert {tuple(order) for order in seating} == {(0, 1, 0, 1), (1, 0, 1, 0)}
    offenders = np.array([[False, False, True, False], [True, True, False, False]])
    assert forfeit_returns(game, offenders).tolist() == [[-4, 4, -4, 4], [0, 0, 0, 0]]
