"""The topics of the word games, and what can be told from a player's words without a judge."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files

WORDS_PER_TOPIC = 8
CLUES_PER_TOPIC = 14
RELATED_WORDS = 2
STEM_LENGTH = 4
FILLER = re.compile(
    r"a|an|as|at|be|by|can|for|from|has|in|into|is|it|its|of|often|on|or|the|there|to|with|your?"
)
NEGATION = re.compile(r"\b(?:no|not|never|cannot)\b|n['’]t\b")


@dataclass(frozen=True, eq=False)
class Topic:
    name: str
    words: tuple[str, ...]
    clues: tuple[str, ...]
    fitting: tuple[frozenset[int], ...]
    """For each word, the clues that are true of it."""

    @cached_property
    def pairs(self) -> tuple[tuple[int, int], ...]:
        """Each word with those most like it, both ways round: a word tells nothing of a role."""
        related = set()
        for word, clues in enumerate(self.fitting):
            unlike = sorted((len(clues ^ theirs), w) for w, theirs in enumerate(self.fitting))
            for _, other in unlike[1 : 1 + RELATED_WORDS]:
                related |= {(word, other), (other, word)}
        return tuple(sorted(related))

    def recognise(self, words: str) -> int | None:
        """The listed clue that these words come closest to, if they have half of its key words."""
        if NEGATION.search(words.casefold()):
            return None
        said = _stems(words)
        shared = [(len(said & keys) / len(keys), len(keys)) for keys in map(_stems, self.clues)]
        best = max(shared)
        return shared.index(best) if best[0] >= 0.5 else None


@cache
def topics() -> tuple[Topic, ...]:
    source = files("arena.games.language").joinpath("topics.toml").read_text(encoding="utf-8")
    return tuple(_topic(name, clues) for name, clues in tomllib.loads(source).items())


def names_word(words: str, word: str) -> bool:
    """In any case or accent, singular or plural, broken by marks or spelled out."""
    return _spelling(word).search(_plain(words)) is not None


def _topic(name: str, clues: dict[str, str]) -> Topic:
    fits = [listed.split() for listed in clues.values()]
    words = tuple(sorted({word for listed in fits for word in listed}))
    fitting = (frozenset(c for c, listed in enumerate(fits) if word in listed) for word in words)
    return Topic(name, words, tuple(clues), tuple(fitting))


@cache
def _spelling(word: str) -> re.Pattern[str]:
    forms = [word, word.removesuffix("s"), f"{word}s", f"{word}es"]
    forms += {"y": [f"{word[:-1]}ies"], "f": [f"{word[:-1]}ves"]}.get(word[-1], [])
    # Spaces count only between all the letters, or "past a" would be taken for "pasta".
    spelled = "|".join(gap.join(form) for form in forms for gap in (r"[^a-z\s]*", "[^a-z]+"))
    return re.compile(f"(?<![a-z])(?:{spelled})(?![a-z])")


def _plain(words: str) -> str:
    letters = unicodedata.normalize("NFKD", words).casefold()
    if letters.isascii():
        return letters
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@lru_cache(maxsize=1024)
def _stems(words: str) -> frozenset[str]:
    found = re.findall("[a-z]+", _plain(words))
    return frozenset(w.removesuffix("s")[:STEM_LENGTH] for w in found if not FILLER.fullmatch(w))
