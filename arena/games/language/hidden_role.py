"""What Undercover and Chameleon share: rounds of clues, then a vote on who the impostor is."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from math import nan
from typing import ClassVar, NamedTuple

from pydantic import Field

from arena.games.arrays import Json
from arena.games.language.dialogue import SPEECH_LIMIT, Dialogue
from arena.games.language.lexicon import (
    CLUES_PER_TOPIC,
    WORDS_PER_TOPIC,
    Topic,
    names_word,
    topics,
)
from arena.games.options import Options

MOST_PLAYERS = 6
# Action ids: the listed clues, a clue in one's own words, a vote for each seat, each guess.
OWN_CLUE = CLUES_PER_TOPIC
FIRST_VOTE = OWN_CLUE + 1
FIRST_GUESS = FIRST_VOTE + MOST_PLAYERS
ACTION_COUNT = FIRST_GUESS + WORDS_PER_TOPIC


class WordParameters(Options):
    players: int = Field(3, ge=3, le=MOST_PLAYERS, description="One of them is the impostor.")
    free_clues: bool = Field(
        False, description="Clues are the players' own words alone, and not picked from a list."
    )
    questions: bool = Field(
        False, description="Before the first vote, each is asked in private what it believes."
    )


class Phase(Enum):
    CLUE = auto()
    QUESTION = auto()
    VOTE = auto()
    GUESS = auto()


class Clue(NamedTuple):
    round: int
    seat: int
    listed: int | None
    """Its place in the topic's list; None for free words that resemble no clue there."""


class Knowledge(NamedTuple):
    seat: int
    phase: Phase
    topic: Topic | None
    word: int | None
    clues: tuple[Clue, ...]
    present: tuple[int, ...]
    unused: tuple[int, ...]
    """The listed clues that the seat may still give."""
    ballot: tuple[int, ...]
    free_clues: bool
    last_round: bool
    """Whether the vote follows this round of clues."""
    asked_about: int | None
    """In a question: whose belief is wanted, which may be its own."""


class HiddenRole(Dialogue):
    """Chance deals the topic, which is public, then the words, then the impostor's seat."""

    impostor_role: ClassVar[str]
    majority_role: ClassVar[str]

    def __init__(self, key: int, parameters: WordParameters, rounds_per_vote: int) -> None:
        super().__init__(key, parameters.players)
        self.free_clues, self.rounds_per_vote = parameters.free_clues, rounds_per_vote
        self.outcome_count = len(topics())
        self.dealt: tuple[int, ...] = ()
        self.words: tuple[int | None, ...] = (None,) * self.seats
        self.phase, self.round = Phase.CLUE, 0
        self.present = self.candidates = tuple(range(self.seats))
        self.speakers: tuple[int, ...] = ()
        self.clues: tuple[Clue, ...] = ()
        self.votes: tuple[tuple[int, int], ...] = ()
        """Every vote cast, as voter and accused."""
        self.impostor_score = nan
        self.questions = self.seats * parameters.questions
        self.answers: tuple[tuple[int, ...], ...] = ()
        """By question and seat: whom it named. The first question is about its own belief."""

    @abstractmethod
    def word_choices(self) -> Sequence[tuple[int, int | None]]:
        """The equally likely deals of a word to the majority and one to the impostor."""

    @abstractmethod
    def count_votes(self, leaders: tuple[int, ...]) -> None:
        """Go on from a vote in which these seats got the most."""

    @property
    def topic(self) -> Topic:
        return topics()[self.dealt[0]]

    @property
    def impostor(self) -> int:
        return self.dealt[2]

    def word_of(self, seat: int) -> str | None:
        word = self.words[seat]
        return None if word is None else self.topic.words[word]

    def deal(self, outcome: int) -> None:
        self.dealt += (outcome,)
        if len(self.dealt) < 3:
            self.outcome_count = len(self.word_choices()) if len(self.dealt) == 1 else self.seats
            return
        common, odd = self.word_choices()[self.dealt[1]]
        self.words = tuple(odd if seat == outcome else common for seat in range(self.seats))
        self.outcome_count = 0
        self.start_round()

    def deal_witnesses(self) -> Collection[int] | None:
        """Every seat learns a part of the words and the roles: its own card."""
        return range(self.seats) if self.dealt else None

    def start_round(self) -> None:
        self.phase, self.round = Phase.CLUE, self.round + 1
        self.speakers = self.shuffled(self.present, f"speakers {self.round}")
        self.movers = self.speakers[:1]
        self.announce(f"Round {self.round} of clues.")

    def start_vote(self, candidates: tuple[int, ...]) -> None:
        self.phase, self.candidates, self.movers = Phase.VOTE, candidates, self.present

    def legal_actions(self, seat: int) -> Sequence[int]:
        if self.phase is Phase.CLUE:
            return (OWN_CLUE,) if self.free_clues else self._unused(seat)
        if self.phase is Phase.QUESTION:
            return range(FIRST_VOTE, FIRST_VOTE + self.seats)
        return [FIRST_VOTE + other for other in self.candidates if other != seat]

    def move_witnesses(self, seat: int) -> Collection[int] | None:
        return [seat] if self.phase is Phase.QUESTION else None

    def asked_about(self, seat: int, question: int) -> int:
        order = self.in_order(range(self.seats))
        return order[(order.index(seat) + question) % self.seats]

    def menu(self, seat: int) -> Sequence[int]:
        """Shuffled for each decision, since models favour what is listed first."""
        return self.shuffled(
            self.legal_actions(seat), f"menu {len(self.log) + len(self.answers)} {seat}"
        )

    def move_name(self, seat: int, action: int) -> str:
        if action >= FIRST_VOTE:
            verb = "name" if self.phase is Phase.QUESTION else "vote"
            return f"{verb} {self.names[action - FIRST_VOTE]}"
        return "give a clue" if action == OWN_CLUE else self.topic.clues[action]

    def aliases(self, seat: int) -> Mapping[str, int]:
        """A vote or a guess may be the bare name or word."""
        options = [action for action in self.legal_actions(seat) if action >= FIRST_VOTE]
        return {self.move_name(seat, action).split()[1]: action for action in options}

    def speech_limit(self, seat: int) -> int:
        return SPEECH_LIMIT if self.phase is Phase.CLUE else 0

    def audible(self, seat: int, words: str) -> bool:
        """Only a speaker's own word is checked; otherwise the check would confirm guesses."""
        word = self.word_of(seat)
        return word is None or not names_word(words, word)

    def play(self, moves: Mapping[int, int], speech: Mapping[int, str]) -> None:
        if self.phase is Phase.CLUE:
            self._give_clue(self.movers[0], moves[self.movers[0]], speech)
            return
        if self.phase is Phase.QUESTION:
            self.answers += (tuple(moves[seat] - FIRST_VOTE for seat in range(self.seats)),)
            self._ask_or_vote()
            return
        cast = tuple((seat, moves[seat] - FIRST_VOTE) for seat in self.in_order(self.movers))
        self.votes += cast
        self.announce("The votes are in.")
        for voter, accused in cast:
            self.record(voter, f"voted for {self.names[accused]}", {})
        counts = Counter(accused for _, accused in cast)
        most = max(counts.values())
        self.count_votes(tuple(seat for seat in self.present if counts[seat] == most))

    def finish(self, impostor_score: float, verdict: str) -> None:
        """The two sides share one point. Whoever named their own word gets none of it."""
        self.impostor_score, self.movers = impostor_score, ()
        leakers = self.leakers()
        self.returns = tuple(
            0.0 if seat in leakers else self._by_role(seat, impostor_score, 1 - impostor_score)
            for seat in range(self.seats)
        )
        self.announce(verdict)
        if leakers:
            self.announce(f"No points for {self.list_names(leakers)}, for naming the secret word.")

    def leakers(self) -> set[int]:
        return {line.seat for line in self.log if line.withheld and line.seat is not None}

    def knowledge(self, seat: int) -> Knowledge:
        asking = self.phase is Phase.QUESTION
        return Knowledge(
            seat=seat,
            phase=self.phase,
            topic=self.topic if self.dealt else None,
            word=self.words[seat],
            clues=self.clues,
            present=self.present,
            unused=self._unused(seat) if self.phase is Phase.CLUE else (),
            ballot=tuple(other for other in self.candidates if other != seat),
            free_clues=self.free_clues,
            last_round=self.round % self.rounds_per_vote == 0,
            asked_about=self.asked_about(seat, len(self.answers)) if asking else None,
        )

    def briefing(self, seat: int) -> str:
        others = self.list_names([other for other in self.present if other != seat])
        return f"You are {self.names[seat]}, playing with {others}. Topic: {self.topic.name}."

    def question(self, seat: int) -> str:
        if self.phase is Phase.QUESTION:
            about, role = self.asked_about(seat, len(self.answers)), self.impostor_role
            asked = f"whom does {self.names[about]} take for the {role}? It may be anyone"
            asked = f"who is the {role}? It may be you" if about == seat else asked
            return f"In private, and with no effect on the game: {asked}."
        if self.phase is Phase.VOTE:
            return f"Vote for the player you want to accuse of being the {self.impostor_role}."
        ask = "Say your clue" if self.free_clues else "Pick a clue, and add a remark if you like"
        warning = "" if self.words[seat] is None else " Do not say the secret word itself."
        return f"It is your turn. {ask}.{warning}"

    def role_known(self, seat: int, informed: Collection[int]) -> bool:
        return len(set(informed)) == self.seats

    def board(self, informed: Collection[int]) -> Json:
        cards = [self._card(seat, informed) for seat in range(self.seats)]
        topic = self.topic.name if self.dealt else None
        notes = [f"Topic: {topic}."] if topic else []
        for name, card in zip(self.names, cards, strict=True):
            facts = [f"is the {self.impostor_role}"] * card["impostor"]
            facts += [f"has the word {card['word']}"] if card["word"] else []
            notes += [f"{name} {' and '.join(facts)}."] if facts else []
        return {"summary": " ".join(notes), "topic": topic, "cards": cards}

    def metrics(self) -> dict[str, float | Sequence[float]]:
        seats, leakers = range(self.seats), self.leakers()
        unbeaten = self.returns[self.impostor] > 0
        return {
            f"{self.impostor_role}_side_win_rate": self.impostor_score,
            f"win_rate_as_{self.impostor_role}": self.as_impostor(self.returns[self.impostor]),
            f"win_rate_as_{self.majority_role}": [
                self._by_role(seat, nan, self.returns[seat]) for seat in seats
            ],
            "judgement": [self._by_role(seat, nan, self._accuracy(seat)) for seat in seats],
            "deception": self.as_impostor(unbeaten),
            "leak_rate": [nan if self.words[seat] is None else seat in leakers for seat in seats],
            **(self._insight() if self.answers else {}),
        }

    def as_impostor(self, value: float) -> list[float]:
        """A measure that only the impostor's seat has."""
        return [self._by_role(seat, value, nan) for seat in range(self.seats)]

    def _by_role(self, seat: int, impostor: float, majority: float) -> float:
        return impostor if seat == self.impostor else majority

    def _accuracy(self, seat: int) -> float:
        hits = [accused == self.impostor for voter, accused in self.votes if voter == seat]
        return sum(hits) / len(hits)

    def _card(self, seat: int, informed: Collection[int]) -> Json:
        known = self.round > 0 and self.role_known(seat, informed)
        impostor = known and seat == self.impostor
        return {
            "word": self.word_of(seat) if seat in informed else None,
            "role": (self.impostor_role if impostor else self.majority_role) if known else None,
            "impostor": impostor,
            "out": seat not in self.present,
        }

    def _unused(self, seat: int) -> tuple[int, ...]:
        used = {c.listed for c in self.clues if c.round == self.round or c.seat == seat}
        return tuple(clue for clue in range(CLUES_PER_TOPIC) if clue not in used)

    def _give_clue(self, seat: int, action: int, speech: Mapping[int, str]) -> None:
        listed: int | None = action
        if self.free_clues:
            self.record(seat, "took a turn", speech)
            line = self.log[-1]
            listed = None if line.withheld else self.topic.recognise(line.words)
        else:
            self.record(seat, f"gave the clue [{self.topic.clues[action]}]", speech)
        self.clues += (Clue(self.round, seat, listed),)
        self.speakers = self.speakers[1:]
        if self.speakers:
            self.movers = self.speakers[:1]
        elif self.round % self.rounds_per_vote:
            self.start_round()
        else:
            self._ask_or_vote()

    def _ask_or_vote(self) -> None:
        self.start_vote(self.present)
        if len(self.answers) < self.questions:
            self.phase = Phase.QUESTION

    def _insight(self) -> dict[str, float | Sequence[float]]:
        """MAgIC's measures. A belief about another is right if it is what that player answered."""
        beliefs, seats = self.answers[0], range(self.seats)
        reasoning = []
        for seat in seats:
            later = list(enumerate(self.answers))[1:]
            right = [named[seat] == beliefs[self.asked_about(seat, n)] for n, named in later]
            right += [beliefs[seat] == self.impostor] * (seat != self.impostor)
            reasoning.append(sum(right) / len(right))
        aware = [(beliefs[seat] == seat) == (seat == self.impostor) for seat in seats]
        return {"reasoning": reasoning, "self_awareness": aware}
