"""Points are MAgIC's, divided by their most. A deal is topic, words and the impostor's seat."""

import json
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest

from arena.engine.replay import positions, replay
from arena.errors import BadInput
from arena.games.language.lexicon import names_word, topics
from arena.games.registry import load_game
from tests.support.dialogues import Speaker, TextEpisode
from tests.support.games import record_of

ANIMALS = topics()[0]
SPY_GAME = "undercover(elimination=true,players=4)"


@pytest.mark.parametrize(
    ("votes", "points", "judgement"),
    [
        ((1, 0, 0), [0, 3, 3], [None, 1, 1]),
        ((1, 2, 0), [2, 1, 1], [None, 0, 1]),
        ((1, 0, 1), [3, 0, 0], [None, 1, 0]),
    ],
)
def test_undercover_points(votes, points, judgement):
    game = TextEpisode("undercover", 0, 0, 0).give_clues().vote(*votes)
    assert game.returns == pytest.approx(np.array(points) / 3)
    assert game.metric("judgement") == judgement
    assert game.metric("deception") == [points[0] > 0, None, None]
    assert game.metric("win_rate_as_undercover") == [game.returns[0], None, None]
    assert game.metric("win_rate_as_civilian") == [None, *game.returns[1:]]


@pytest.mark.parametrize(
    ("votes", "guess", "points", "foiled"),
    [
        ((1, 0, 1), None, [2, 0, 0], None),
        ((1, 2, 0), None, [1, 1, 1], None),
        ((1, 0, 0), ANIMALS.words[3], [1, 1, 1], 0),
        ((1, 0, 0), ANIMALS.words[4], [0, 2, 2], 1),
    ],
)
def test_chameleon_points(votes, guess, points, foiled):
    game = TextEpisode("chameleon", 0, 3, 0).give_clues().vote(*votes)
    if guess:
        game.play(guess)
    assert game.returns == [point / 2 for point in points]
    assert game.metric("guesses_foiled") == [None, foiled, foiled]


def test_a_tie_among_the_innocent_is_a_wrong_accusation():
    game = TextEpisode("undercover(players=4)", 0, 0, 0).give_clues().vote(1, 2, 1, 2)
    assert game.returns == [1, 0, 0, 0]


def test_a_clue_is_not_repeated_in_a_round_or_by_its_giver():
    game = TextEpisode("undercover", 0, 0, 0)
    giver, offered = game.movers[0], []
    game.play("it has paws")
    while len(game.movers) == 1:
        offered.append((game.movers[0], game.turn().find("it has paws") is not None))
        game.play(min(set(game.turn().moves.values()) - {"it has paws"}))
    assert [again for _, again in offered[:2]] == [False, False]
    assert dict(offered[2:]) == {seat: seat != giver for seat in range(3)}


def test_the_spy_wins_by_reaching_the_last_two():
    game = TextEpisode(SPY_GAME, 0, 0, 0).give_clues().vote(1, 0, 1, 1).give_clues()
    assert game.movers == [0, 2, 3]
    assert game.turn(2).find(f"vote {game.names[1]}") is None
    assert game.vote(2, 0, 2).returns == [1, 0, 0, 0]
    assert game.metric("rounds_survived")[0] == 2
    assert game.metric("votes_received_per_round")[0] == 1


def test_civilians_who_left_share_the_win():
    game = TextEpisode(SPY_GAME, 0, 0, 0).give_clues().vote(1, 0, 1, 1).give_clues().vote(2, 0, 0)
    assert game.returns == [0, 1, 1, 1]
    assert game.metric("rounds_survived")[0] == 1


def test_a_partial_tie_gets_one_run_off():
    game = TextEpisode(SPY_GAME, 0, 0, 0).give_clues().vote(1, 0, 0, 1)
    assert set(game.turn(2).moves.values()) == {f"vote {name}" for name in game.names[:2]}
    game.vote(1, 0, 0, 1).give_clues()
    assert len(game.turn(2).moves) == 3
    assert game.vote(1, 0, 0, 1).vote(1, 0, 0, 0).returns == [0, 1, 1, 1]


def test_endless_ties_stop_after_seven_rounds():
    game = TextEpisode("undercover(elimination=true,players=6)", 0, 0, 0)
    for _ in range(7):
        game.give_clues().vote(1, 2, 3, 4, 5, 0)
    assert game.returns == [1, 0, 0, 0, 0, 0]


def test_rounds_cannot_be_set_with_elimination():
    with pytest.raises(BadInput, match="Leave out rounds"):
        load_game("undercover(elimination=true,rounds=3)")


@pytest.mark.parametrize(
    ("name", "cards", "votes"),
    [
        ("undercover", ANIMALS.pairs, None),
        ("chameleon", [(word, None) for word in range(8)], None),
        (SPY_GAME, ANIMALS.pairs, (1, 0, 1, 1)),
    ],
)
def test_deals_that_give_a_seat_the_same_card_look_the_same_to_it(name, cards, votes):
    seats = load_game(name).seats
    seen = defaultdict(list)
    for (words, (common, odd)), impostor in product(enumerate(cards), range(seats)):
        if votes and impostor == 1:
            continue  # That vote would end the game.
        game, views = TextEpisode(name, 0, words, impostor), defaultdict(list)
        while True:
            for seat in range(seats):
                views[seat, odd if seat == impostor else common].append(game.shown_to(seat))
            views["spectator"].append(game.batch.frame(0, []))
            if len(game.movers) == 1:
                game.play(next(iter(game.turn().moves.values())), say="Hm.")
            elif votes and len(game.movers) == seats:
                game.vote(*votes)
            else:
                break
        for card, history in views.items():
            seen[card].append(history)
    assert all(len(histories) > 1 for histories in seen.values())
    assert all(each == histories[0] for histories in seen.values() for each in histories)


def test_a_caught_chameleon_cannot_tell_the_word_from_the_list():
    games = [TextEpisode("chameleon", 0, word, 0).give_clues().vote(1, 0, 0) for word in range(8)]
    assert all(game.shown_to(0) == games[0].shown_to(0) for game in games)
    assert all(game.batch.frame(0, []) == games[0].batch.frame(0, []) for game in games)


def own_word(known):
    return "" if known.word is None else f"My word is {known.topic.words[known.word]}!"


@pytest.mark.parametrize("name", ["undercover", SPY_GAME, "chameleon(free_clues=true)"])
def test_a_spoken_word_reaches_no_other_seat_and_no_spectator_until_the_end(name):
    game = load_game(name)
    record = record_of(game, Speaker(game, "literal", own_word), episodes=8)
    for episode in map(record.episode, range(len(record))):
        ending = replay(game, episode, informed=[])[-1].state
        words = [card["word"] for card in ending["cards"]]
        assert "My word is" in ending["text"]
        for viewer in [None, *range(game.seats)]:
            informed = [] if viewer is None else [viewer]
            shown = [f.model_dump() for f in replay(game, episode, informed=informed)[:-1]]
            shown += [
                position.batch.text(0, viewer).situation
                for position in positions(game, episode)
                if viewer in position.movers
            ]
            secrets = set(words) - {None, *(words[seat] for seat in informed)}
            assert not any(names_word(json.dumps(shown), word) for word in secrets)


@pytest.mark.parametrize("name", ["undercover", "chameleon(free_clues=true)"])
def test_a_leak_is_silence_to_the_others_and_zero_for_the_speaker(name):
    leaked, silent = TextEpisode(name, 0, 0, 0), TextEpisode(name, 0, 0, 0)
    word = leaked.batch.frame(0, [1])["cards"][1]["word"]
    leaked.give_clues({1: f"It is {word}, and it has paws"})
    silent.give_clues()
    assert [leaked.shown_to(seat) == silent.shown_to(seat) for seat in range(3)] == [1, 0, 1]
    assert "Nobody heard" in leaked.turn(1).situation
    first, second, third = silent.vote(1, 2, 0).returns
    assert second > 0
    assert leaked.vote(1, 2, 0).returns == [first, 0, third]
    assert leaked.metric("leak_rate")[1:] == [1, 0]


def test_saying_another_players_word_is_neither_punished_nor_confirmed():
    game = TextEpisode("chameleon", 0, 3, 0).give_clues({0: f"Is it {ANIMALS.words[3]}?"})
    assert f"Is it {ANIMALS.words[3]}?" in game.turn(1).situation
    assert "Nobody heard" not in game.turn(0).situation
    assert game.vote(1, 0, 1).returns == [1, 0, 0]


def test_names_speakers_and_ballots_favour_no_seat():
    counts = defaultdict(Counter)
    for seed in range(600):
        game = TextEpisode("chameleon", 0, 0, 0, seed=seed)
        counts["first by name"][game.names.index(min(game.names))] += 1
        counts["first to speak"][game.movers[0]] += 1
        game.give_clues()
        counts["first on a ballot"].update(next(iter(game.turn(s).moves)) for s in range(3))
    for tally in counts.values():
        shares = np.array(list(tally.values())) / tally.total()
        assert shares == pytest.approx([1 / 3] * 3, abs=0.06)


@pytest.mark.parametrize("name", ["undercover", "chameleon"])
def test_random_votes_give_the_derived_odds(name):
    """Of the eight ways in which three can vote, two catch the impostor and two are ties."""
    expected = {"undercover": 4 / 8 + 2 / 8 * 2 / 3, "chameleon": 4 / 8 + 2 / 8 / 2 + 2 / 8 / 16}
    scores = record_of(name, "random", episodes=1020).metrics[f"{name}_side_win_rate"]
    assert scores.mean() == pytest.approx(expected[name], abs=0.04)


@pytest.mark.parametrize("name", ["undercover", "chameleon"])
def test_private_questions_measure_reasoning_and_self_awareness(name):
    game = TextEpisode(f"{name}(questions=true)", 0, 0, 0).give_clues()
    beliefs, public = [0, 0, 2], game.batch.frame(0, [])
    assert "It may be you" in game.turn().situation
    game.play(*(f"name {game.names[seat]}" for seat in beliefs))
    for _ in range(2):
        asked = [
            game.turn(seat).situation.partition("whom does ")[2].split()[0] for seat in range(3)
        ]
        about = list(map(game.names.index, asked))
        # Seat 0 knows what the others believe. They both take everyone to name seat 0.
        game.play(*(f"name {game.names[seat]}" for seat in (beliefs[about[0]], 0, 0)))
    assert game.batch.frame(0, []) == public
    game.vote(1, 2, 1)
    assert game.metric("self_awareness") == [1, 1, 0]
    assert game.metric("reasoning") == pytest.approx([1, 2 / 3, 2 / 3])
