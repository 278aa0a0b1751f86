"""Adjusted returns have the mean of the raw ones, and less variance."""

import json
from dataclasses import asdict

import numpy as np
import pyspiel
import pytest

from arena.agents.base import Agent, Profile, merged_answers
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.engine.journal import Move, to_moves
from arena.engine.luck import rounded, without_luck
from arena.engine.plan import plan_match
from arena.engine.record import Record
from arena.engine.shard import play_shard
from arena.engine.tally import AgentTally, Sums, Tally, tally_record
from arena.games.catalog.holdem.hand import CALL, FOLD, RAISE
from arena.games.catalog.holdem.luck import card_luck
from arena.games.decisions import Answers
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from arena.games.trees.game import TreeBatch
from arena.leaderboards.boards import LUCK_NOTE, build_board
from arena.leaderboards.kinds import Entrant
from arena.local.compare import judge
from arena.local.play import play_match
from arena.matchmaking.fixtures import Played, pairing
from arena.reports.comparison import Terms
from arena.reports.result import adjusted_interval, summarise
from arena.services.matches.journal import resume


def every_episode(game):
    """By OpenSpiel: each history with its probability, and the weights behind each of its moves.

    Each information state has a random policy, which also plays illegal moves and so forfeits.
    """
    source = pyspiel.load_game(game.openspiel_name)
    generator, policy, found = np.random.default_rng(0), {}, []

    def walk(state, history, probability):
        if state is None or state.is_terminal():
            found.append((history, probability))
        elif state.is_chance_node():
            for card, odds in state.chance_outcomes():
                walk(state.child(card), [*history, (card, None)], probability * odds)
        else:
            fresh = generator.random(game.roles[0].actions.count)
            weights = policy.setdefault(state.information_state_string(), fresh)
            for action, odds in enumerate(weights / weights.sum()):
                child = state.child(action) if action in state.legal_actions() else None
                walk(child, [*history, (action, weights)], probability * odds)

    walk(source.new_initial_state(), [], 1.0)
    return [iter(history) for history, _ in found], np.array([each for _, each in found])


class Following(Agent):
    """Plays each episode's script. Unless Arena's own code runs it, it lies about its weights."""

    def __init__(self, scripts, seats, *, forgetful):
        self.profile = Profile(format="script", view=None, roles=["player"], forgetful=forgetful)
        self.scripts, self.seats = scripts, seats

    def act(self, decisions):
        moves = [next(self.scripts[ticket // self.seats]) for ticket in decisions.tickets]
        actions, weights = map(np.array, zip(*moves, strict=True))
        told = weights if self.profile.forgetful else weights**3
        return Answers(decisions.tickets, actions, weights=told)


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("kuhn_poker", [False, False]),
        ("kuhn_poker", [False, True]),
        ("kuhn_poker(players=3)", [True, False, True]),
        ("leduc_poker", [True, False]),
    ],
)
def test_over_every_episode_of_a_tree_the_adjusted_return_has_the_raw_mean(
    name, known, monkeypatch
):
    game = load_game(name)
    scripts, probabilities = every_episode(game)
    chance = TreeBatch.chance

    def scripted_chance(batch, episodes):
        waiting, odds = chance(batch, episodes)
        return waiting, np.eye(odds.shape[1])[[next(scripts[each])[0] for each in waiting]]

    monkeypatch.setattr(TreeBatch, "chance", scripted_chance)
    monkeypatch.setattr("arena.engine.shard_state.rounded", lambda luck, draws: luck)
    agents = [Following(scripts, game.seats, forgetful=each) for each in known]
    profiles = [agent.profile for agent in agents]
    plan = plan_match(game, profiles, episodes=len(scripts), seed=0, rotate=False)
    record = play_shard(game, plan.model_copy(update={"shard_blocks": plan.blocks}), 0, agents)
    adjusted = without_luck(record.returns, record.luck)
    assert probabilities.sum() == pytest.approx(1)
    assert bool(len(record.faults)) == (name == "leduc_poker")
    assert probabilities @ adjusted == pytest.approx(probabilities @ record.returns, abs=1e-12)
    assert (probabilities @ adjusted**2 < probabilities @ record.returns**2).all()


def test_rounding_keeps_the_mean():
    draws = (np.arange(1000) + 0.5) / 1000
    luck = np.array([0.001, -3.217, 0.0, 12.5])
    kept = rounded(np.tile(luck, (len(draws), 1)), draws)
    assert kept.mean(axis=0, dtype=np.float64) == pytest.approx(luck, abs=1e-12)


def holdem_luck(histories, deals):
    lengths = np.array([len(each) for each in histories], dtype=np.int32)
    return card_luck(np.concatenate(histories).astype(np.uint8), lengths, deals)[:, 0]


def test_over_every_river_the_luck_of_holdem_is_what_it_was_on_the_turn():
    cards = [48, 44, 21, 22, 41, 38, 1, 11]
    turn = [*cards[:4], RAISE, CALL, *cards[4:7], CALL, CALL, cards[7], CALL, RAISE, RAISE]
    rivers = [[*turn, CALL, card, CALL, CALL] for card in range(52) if card not in cards]
    luck = holdem_luck([[*turn, FOLD], *rivers], root_key(0).repeat(45))
    assert luck[1:].mean() == pytest.approx(luck[0], abs=1e-12)
    # Ace-king beats the sevens with any of three aces, three kings and four tens.
    assert (luck[1:] > luck[0]).sum() == 10


def test_the_luck_of_holdem_has_no_mean_when_bets_follow_the_cards():
    decks = np.random.default_rng(0).random((4000, 52)).argsort(axis=1)[:, :9].tolist()
    histories = []
    for deck in decks:
        opening = [*deck[:4], *[RAISE] * (3 if deck[0] > 30 else 1), CALL, *deck[4:7]]
        paired = deck[0] // 4 in {card // 4 for card in deck[4:7]}
        rest = [RAISE, CALL, deck[7], RAISE, CALL, deck[8], CALL, CALL]
        histories.append([*opening, *(rest if paired else [RAISE, FOLD])])
    luck = holdem_luck(histories, derive(root_key(0), np.arange(len(decks))))
    assert abs(luck.mean()) < 3 * luck.std() / len(luck) ** 0.5


def seated(name, *houses, episodes=400, **changes):
    game = load_game(name)
    agents = [load_agent(parse_spec(house), game) for house in houses]
    plan = plan_match(game, [agent.profile for agent in agents], episodes=episodes, seed=1)
    return game, plan.model_copy(update=changes), agents


@pytest.fixture(scope="module")
def kuhn():
    game, plan, agents = seated("kuhn_poker", "cfr", "random", episodes=8000)
    return game, plan, play_match(game, plan, agents).tally


def test_with_shared_deals_it_finds_the_exact_value():
    from open_spiel.python.algorithms.expected_game_score import policy_value
    from open_spiel.python.policy import UniformRandomPolicy

    game, plan, agents = seated("kuhn_poker", "random", "random", episodes=8000)
    record = play_shard(game, plan, 0, agents)
    source = pyspiel.load_game("kuhn_poker")
    exact = policy_value(source.new_initial_state(), [UniformRandomPolicy(source)] * 2)
    adjusted = without_luck(record.returns, record.luck)
    assert plan.shared_deals
    assert adjusted.mean(axis=0) == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize(("name", "house"), [("leduc_poker", "cfr"), ("holdem", "pairs")])
def test_the_size_of_shards_changes_no_digit(name, house):
    game, plan, agents = seated(name, house, "random", episodes=60)
    whole = play_match(game, plan, agents).tally.agents
    parts = play_match(game, plan.model_copy(update={"shard_blocks": 7}), agents).tally.agents
    assert whole[0].adjusted_returns == parts[0].adjusted_returns != whole[0].returns
    assert whole[0].adjusted_returns.total == -whole[1].adjusted_returns.total


def test_a_stored_record_and_a_stored_journal_give_the_same_luck():
    class Journal(list):
        recall, store = list.copy, list.extend

    game, plan, agents = seated("leduc_poker", "cfr", "random", episodes=20)
    record = play_shard(game, plan, 0, agents, journal=(journal := Journal()))
    moves = [Move(**json.loads(json.dumps(asdict(move)))) for move in journal]
    for again in (Record.from_bytes(record.to_bytes()), resume(game, plan, 0, moves)[0]):
        assert again.luck.tolist() == record.luck.tolist()


def test_weights_survive_beside_answers_without_any_and_nan_is_not_journalled():
    weights = np.array([[1.0, 3.0], [np.nan, 1.0]])
    drawn = Answers(np.array([0, 2]), np.array([1, -1]), weights=weights)
    merged = merged_answers([drawn, Answers(np.array([4]), np.array([0]))])
    assert [move.weights for move in to_moves(merged, np.zeros(3, int))] == [[1, 3], None, [0, 0]]


def test_a_result_shows_both_returns_and_other_games_have_only_the_raw(kuhn):
    game, plan, tally = kuhn
    result = summarise(game, plan, ["cfr", "random"], tally, distinct_episodes=1)
    own, row = result.agents[0], result.to_records()[0]
    assert own.interval[0] < own.adjusted_return < own.interval[1]
    assert np.ptp(own.adjusted_interval) < 0.6 * np.ptp(own.interval)
    assert (row["adjusted_return_low"], row["adjusted_return_high"]) == own.adjusted_interval
    assert "Without luck" in [column.heading for column in result.sections()[1]]

    game, plan, agents = seated("tic_tac_toe", "random", "random", episodes=2)
    tally = tally_record(game, play_shard(game, plan, 0, agents))
    own = summarise(game, plan, ["a", "b"], tally, distinct_episodes=1).agents[0]
    assert (own.adjusted_return, own.adjusted_interval) == (None, None)


def tally_of(raw, adjusted=None):
    def side(sign):
        steadier = adjusted and Sums.of(sign * np.array(adjusted))
        return AgentTally(returns=Sums.of(sign * np.array(raw)), adjusted_returns=steadier)

    return Tally(agents=[side(1.0), side(-1.0)], blocks=len(raw), episodes=2 * len(raw))


def board_of(*tallies):
    game = load_game("kuhn_poker")
    results = [Played(pairing(game, "a", "b"), tally, False) for tally in tallies]
    board = build_board(game, {name: Entrant(name) for name in "ab"}, results)
    return board, next(entry for entry in board.entries if entry.name == "a")


def test_blocks_from_before_luck_was_measured_count_with_their_raw_returns():
    old, new = tally_of([1.0, 2.0]), tally_of([-1.0, 0.0], [0.25, 0.75])
    old = Tally.model_validate(old.model_dump(exclude_none=True))
    assert (old + old).agents[0].adjusted_returns is None
    for total in (old + new, new + old, Tally.empty(2) + old + new):
        assert total.agents[0].adjusted_returns == Sums(count=4, total=4.0, squares=5.625)
        assert total.agents[0].returns == Sums(count=4, total=2.0, squares=6.0)
    board, entry = board_of(old, new)
    assert entry.mean_return == pytest.approx(1.0)
    assert LUCK_NOTE in board.notes
    assert LUCK_NOTE not in board_of(old)[0].notes


@pytest.mark.parametrize(
    ("raw", "adjusted", "rated"),
    [([-2.0, -2.0], [-1.9, -1.8], -2.0), ([-2.0, -1.0], [-2.5, -2.1], -1.5)],
)
def test_a_clean_sweep_or_a_score_out_of_bounds_is_rated_raw(raw, adjusted, rated):
    _, entry = board_of(tally_of(raw, adjusted))
    assert entry.mean_return == pytest.approx(rated)
    assert np.isfinite(entry.elo)


@pytest.mark.parametrize("raw", [[-2.0], [-2.0] * 9, [-2.0, 1.0] * 9])
@pytest.mark.parametrize("mean", [-2.25, 0.5])
def test_an_interval_holds_its_estimate_and_is_never_a_point(raw, mean):
    adjusted = Sums.of(np.full(len(raw), mean))
    low, high = adjusted_interval(load_game("kuhn_poker"), Sums.of(np.array(raw)), adjusted)
    assert low <= mean < high - 0.1


@pytest.mark.parametrize(("name", "unit"), [("kuhn_poker", "chips"), ("liars_dice", "Elo")])
def test_a_comparison_is_decided_on_the_adjusted_return(name, unit):
    tally = tally_of([-1.0, 1.0] * 200, [0.1, 0.3] * 200)
    tally.pentanomial = [200, 0, 0, 0, 200]
    verdict = judge(load_game(name), ["new", "old"], tally, Terms())
    assert (verdict.decision, verdict.unit, verdict.mean_return) == ("better", unit, 0)
    assert verdict.adjusted_return == pytest.approx(0.2)
