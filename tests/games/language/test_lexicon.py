import pytest

from arena.games.language.dialogue import NAMES
from arena.games.language.lexicon import CLUES_PER_TOPIC, WORDS_PER_TOPIC, names_word, topics
from arena.games.language.word_house import REMARKS
from arena.games.registry import load_game


@pytest.fixture(params=topics(), ids=lambda topic: topic.name)
def topic(request):
    return request.param


def test_every_word_can_be_described_and_told_apart(topic):
    assert (len(topic.words), len(topic.clues)) == (WORDS_PER_TOPIC, CLUES_PER_TOPIC)
    assert len(set(topic.fitting)) == WORDS_PER_TOPIC
    assert min(map(len, topic.fitting)) >= 4


def test_a_word_is_as_often_the_undercovers_as_the_civilians(topic):
    assert sorted(pair[::-1] for pair in topic.pairs) == list(topic.pairs)
    assert all(len(topic.fitting[a] & topic.fitting[b]) >= 2 and a != b for a, b in topic.pairs)


def test_nothing_that_the_game_or_the_house_says_names_a_word(topic):
    rules = [load_game(name).rules for name in ("undercover", "chameleon")]
    public = " | ".join([topic.name, *topic.clues, *REMARKS, *NAMES, *rules])
    assert [word for word in topic.words if names_word(public, word)] == []


def test_each_listed_clue_is_recognised_when_spoken(topic):
    spoken = [topic.recognise(f"{clue.capitalize()}.") for clue in topic.clues]
    assert spoken == list(range(CLUES_PER_TOPIC))


@pytest.mark.parametrize(
    ("words", "clue"),
    [
        ("Most people have one at breakfast", "it goes with breakfast"),
        ("The caffeine wakes you up", "it has caffeine"),
        ("It doesn't contain alcohol", None),
        ("I like it", None),
        ("", None),
    ],
)
def test_free_words_are_placed_by_their_key_words(words, clue):
    drinks = next(topic for topic in topics() if topic.name == "drinks")
    found = drinks.recognise(words)
    assert (None if found is None else drinks.clues[found]) == clue


@pytest.mark.parametrize(
    ("word", "words", "named"),
    [
        ("tea", "My word is TEA.", True),
        ("tea", "two teas, please", True),
        ("tea", "the tea's cold", True),
        ("tea", "T E A", True),
        ("tea", "t-e-a", True),
        ("tea", "téa", True),
        ("tea", "ｔｅａ", True),
        ("coffee", "cof_fee", True),
        ("cherry", "cherries", True),
        ("wolf", "wolves", True),
        ("bus", "buses", True),
        ("socks", "one sock", True),
        ("tea", "the team ate steak instead", False),
        ("pasta", "I walked past a shop", False),
        ("taxi", "the tax I pay", False),
        ("apple", "pineapple", False),
    ],
)
def test_naming_a_word(word, words, named):
    assert names_word(words, word) is named
