"""One episode: turns in the rooms, and a meeting whenever a body is reported."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from math import nan
from statistics import multimode
from typing import NamedTuple

from pydantic import Field

from arena.games.arrays import Json
from arena.games.language.dialogue import SPEECH_LIMIT, Dialogue, listing
from arena.games.options import Options

ROOMS = ("galley", "bridge", "hold", "engines")
"""Two by two, so the neighbours of a room differ from it in one bit."""
MOST_PLAYERS = 8
TASK_TURNS, SPEECHES = 3, 2
# Action ids. WAIT also passes in a meeting, and skips in a vote.
WAIT, WORK, REPORT, FIRST_ROOM = range(4)
FIRST_TARGET = FIRST_ROOM + len(ROOMS)
"""One for each seat: whom to kill, to suspect or to vote for."""
FIRST_TESTIMONY = FIRST_TARGET + MOST_PLAYERS
ACTION_COUNT = FIRST_TESTIMONY + MOST_PLAYERS


class ImpostorParameters(Options):
    players: int = Field(5, ge=4, le=MOST_PLAYERS, description="One of them is the impostor.")
    tasks: int = Field(4, ge=1, le=8, description="For each of the crew.")
    cooldown: int = Field(2, ge=0, le=20, description="Turns before each kill.")
    turns: int = Field(40, ge=1, le=100, description="Those in the rooms.")


class Phase(Enum):
    ROOMS = auto()
    TALK = auto()
    VOTE = auto()


class Player(NamedTuple):
    room: int
    work: tuple[int, ...]
    """The turns of work that it still owes in each room."""
    alive: bool = True
    diary: tuple[str, ...] = ()
    witnessed: int | None = None
    """Whom it has seen kill."""
    passed: tuple[int, ...] = ()
    """Who was in, or came out of, the room in which it has just found a body."""


class Knowledge(NamedTuple):
    seat: int
    impostor: bool
    own: Player
    phase: Phase
    legal: tuple[int, ...]
    company: tuple[int, ...]
    present: tuple[int, ...]
    claims: tuple[tuple[int, int], ...]


def neighbours(room: int) -> tuple[int, int]:
    return room ^ 1, room ^ 2


class ImpostorEpisode(Dialogue):
    """The dead go on as unseen ghosts, so that whose turn it is never gives a death away."""

    def __init__(self, key: int, parameters: ImpostorParameters) -> None:
        super().__init__(key, parameters.players)
        self.parameters, self.outcome_count, self.impostor = parameters, self.seats, -1
        self.phase, self.turn, self.cooldown = Phase.ROOMS, 0, parameters.cooldown
        self.players = tuple(Player(self._any_room(seat), (0,) * 4) for seat in range(self.seats))
        self.present = tuple(range(self.seats))
        """Those whom no meeting has found dead or sent away."""
        self.bodies: tuple[tuple[int, int], ...] = ()
        """Whose, and in which room."""
        self.speakers: tuple[int, ...] = ()
        self.claims: tuple[tuple[int, int], ...] = ()
        """Each speaker and its action, in all meetings."""
        self.votes: tuple[tuple[int, int], ...] = ()
        self.verdicts: tuple[bool, ...] = ()
        """Whether each meeting sent the impostor away."""
        self.crew_won = False

    def deal(self, outcome: int) -> None:
        self.impostor, self.outcome_count, self.movers = outcome, 0, tuple(range(self.seats))
        for seat in set(self.movers) - {outcome}:
            rooms = self.shuffled([*range(4)] * 3, f"tasks {seat}")[: self.parameters.tasks]
            self._change(seat, work=tuple(TASK_TURNS * rooms.count(room) for room in range(4)))

    def deal_witnesses(self) -> Collection[int] | None:
        return range(self.seats)

    def move_witnesses(self, seat: int) -> Collection[int] | None:
        """Those nearby learn what they see of a move from their own view."""
        return [seat] if self.phase is Phase.ROOMS else None

    def company(self, seat: int) -> tuple[int, ...]:
        """The living others in its room."""
        room = self.players[seat].room
        here = (n for n, each in enumerate(self.players) if each.room == room and each.alive)
        return tuple(other for other in here if other != seat)

    def bodies_near(self, seat: int) -> list[int]:
        return [victim for victim, room in self.bodies if room == self.players[seat].room]

    def legal_actions(self, seat: int) -> Sequence[int]:
        if self.phase is not Phase.ROOMS:
            others = [other for other in self.present if other != seat]
            firsts = (FIRST_TARGET, FIRST_TESTIMONY)[: 1 + (self.phase is Phase.TALK)]
            return [WAIT, *(first + other for first in firsts for other in others)]
        own, is_impostor = self.players[seat], seat == self.impostor
        actions = [WAIT, *(FIRST_ROOM + room for room in neighbours(own.room))]
        actions += [WORK] * bool(own.work[own.room] or is_impostor)
        actions += [REPORT] * bool(own.alive and self.bodies_near(seat))
        if is_impostor and not self.cooldown:
            actions += [FIRST_TARGET + other for other in self.company(seat)]
        return actions

    def menu(self, seat: int) -> Sequence[int]:
        """Shuffled for each decision, since models favour what is listed first."""
        return self.shuffled(self.legal_actions(seat), f"menu {self.turn} {len(self.log)} {seat}")

    def default_action(self, seat: int) -> int:
        return WAIT

    def move_name(self, seat: int, action: int) -> str:
        words = {
            Phase.ROOMS: ("wait", "kill"),
            Phase.TALK: ("pass", "suspect"),
            Phase.VOTE: ("skip", "vote"),
        }[self.phase]
        if action >= FIRST_TESTIMONY:
            return f"testify against {self.names[action - FIRST_TESTIMONY]}"
        if action >= FIRST_TARGET:
            return f"{words[1]} {self.names[action - FIRST_TARGET]}"
        if action >= FIRST_ROOM:
            return f"go to {ROOMS[action - FIRST_ROOM]}"
        return (words[0], "work", "report")[action]

    def speech_limit(self, seat: int) -> int:
        return SPEECH_LIMIT if self.phase is Phase.TALK else 0

    def play(self, moves: Mapping[int, int], speech: Mapping[int, str]) -> None:
        if self.phase is Phase.TALK:
            self._speak(self.movers[0], moves[self.movers[0]], speech)
        elif self.phase is Phase.VOTE:
            self._vote(moves)
        else:
            self.turn += 1
            if reporters := [seat for seat in moves if moves[seat] == REPORT]:
                self._meet(self.shuffled(reporters, f"reporters {self.turn}")[0])
            else:
                self._act(moves)
                self._go_on()

    def _act(self, moves: Mapping[int, int]) -> None:
        """The kill comes first, so its victim does nothing more in that turn."""
        before = [self.company(seat) for seat in range(self.seats)]
        victim, self.cooldown = moves[self.impostor] - FIRST_TARGET, max(self.cooldown - 1, 0)
        if victim >= 0:
            moves, self.cooldown = {**moves, victim: WAIT}, self.parameters.cooldown
            self.bodies += ((victim, self.players[victim].room),)
            self._change(victim, alive=False)
        rooms = [each.room for each in self.players]
        for seat, action in moves.items():
            work = list(self.players[seat].work)
            work[rooms[seat]] -= action == WORK and seat != self.impostor
            going = FIRST_ROOM <= action < FIRST_TARGET
            self._change(seat, work=tuple(work), room=action - FIRST_ROOM if going else rooms[seat])
        for seat in moves:
            self._note(seat, moves, before[seat], rooms)

    def _note(
        self, seat: int, moves: Mapping[int, int], watched: Sequence[int], rooms: Sequence[int]
    ) -> None:
        """It sees what those in its room do, and whoever it meets in a doorway."""
        own, names = self.players[seat], self.names
        met = [
            other
            for other, each in enumerate(self.players)
            if each.alive and rooms[other] == own.room != each.room == rooms[seat]
        ]
        deeds = [f"you: {self.move_name(seat, moves[seat])}"]
        deeds += [f"{names[n]}: {self.move_name(n, moves[n])}" for n in self.in_order(watched)]
        deeds += [f"{names[n]} passed you, leaving {ROOMS[own.room]}" for n in self.in_order(met)]
        saw_kill = self.impostor in watched and moves[self.impostor] >= FIRST_TARGET
        self._change(
            seat,
            diary=(*own.diary, f"Turn {self.turn}, {ROOMS[rooms[seat]]}. {'; '.join(deeds)}."),
            witnessed=self.impostor if saw_kill else own.witnessed,
            passed=(*met, *(n for n in self.company(seat) if rooms[n] == own.room))
            if self.bodies_near(seat) and not saw_kill
            else (),
        )

    def _meet(self, reporter: int) -> None:
        dead = [victim for victim, _ in self.bodies]
        self.announce(
            f"Turn {self.turn}: {self.names[reporter]} reports a body in "
            f"{ROOMS[self.players[reporter].room]}. Dead: {self.list_names(dead)}."
        )
        self.present = tuple(seat for seat in self.present if seat not in dead)
        self.speakers = self.shuffled(self.present, f"speakers {self.turn}") * SPEECHES
        self.phase, self.bodies, self.movers = Phase.TALK, (), self.speakers[:1]

    def _speak(self, seat: int, action: int, speech: Mapping[int, str]) -> None:
        deed = "passed"
        if action >= FIRST_TESTIMONY:
            deed = f"claimed to have seen {self.names[action - FIRST_TESTIMONY]} kill"
        elif action >= FIRST_TARGET:
            deed = f"suspected {self.names[action - FIRST_TARGET]}"
        self.record(seat, deed, speech)
        self.claims, self.speakers = (*self.claims, (seat, action)), self.speakers[1:]
        self.movers = self.speakers[:1] or self.present
        self.phase = Phase.TALK if self.speakers else Phase.VOTE

    def _vote(self, moves: Mapping[int, int]) -> None:
        for seat in self.in_order(moves):
            target = moves[seat] - FIRST_TARGET
            self.record(seat, f"voted for {self.names[target]}" if target >= 0 else "skipped", {})
            self.votes += ((seat, target),)
        leader, *tied = multimode(moves.values())
        ejected = None if tied or leader == WAIT else leader - FIRST_TARGET
        self.verdicts += (ejected == self.impostor,)
        self.announce(f"{'Nobody' if ejected is None else self.names[ejected]} is sent away.")
        if ejected is not None:
            self._change(ejected, alive=False)
            self.present = tuple(seat for seat in self.present if seat != ejected)
        for seat in range(self.seats):
            self._change(seat, room=self._any_room(seat), passed=())
        self.phase, self.cooldown = Phase.ROOMS, self.parameters.cooldown
        self._go_on()

    def _go_on(self) -> None:
        name = self.names[self.impostor]
        endings = [
            (not self.players[self.impostor].alive, True, "The impostor is caught"),
            (sum(each.alive for each in self.players) <= 2, False, "Too few of the crew are left"),
            (not any(any(each.work) for each in self.players), True, "Every task is done"),
            (self.turn >= self.parameters.turns, False, "Time is up"),
        ]
        self.movers = tuple(range(self.seats))
        for reached, crew_won, reason in endings:
            if reached:
                self.movers, self.crew_won = (), crew_won
                seats = range(self.seats)
                self.returns = tuple(float(crew_won != (seat == self.impostor)) for seat in seats)
                winner = "The crew win" if crew_won else "The impostor wins"
                self.announce(f"{reason}. {name} was the impostor. {winner}.")
                return

    def _change(self, seat: int, **changes: object) -> None:
        changed = self.players[seat]._replace(**changes)  # type: ignore[arg-type]
        self.players = (*self.players[:seat], changed, *self.players[seat + 1 :])

    def _any_room(self, seat: int) -> int:
        return self.shuffled(range(len(ROOMS)), f"room {self.turn} {seat}")[0]

    def briefing(self, seat: int) -> str:
        own, others = self.players[seat], self.list_names(set(range(self.seats)) - {seat})
        lines = [f"You are {self.names[seat]}, playing with {others}."]
        if seat == self.impostor:
            lines.append(f"You are the impostor. Turns until you can kill: {self.cooldown}.")
        else:
            owed = [f"{turns} in {ROOMS[room]}" for room, turns in enumerate(own.work) if turns]
            state = "one of the crew" if own.alive else "a ghost of the crew"
            lines.append(f"You are {state}. Turns of work left: {listing(owed) or 'none'}.")
        return "\n".join([" ".join(lines), *own.diary])

    def question(self, seat: int) -> str:
        if self.phase is Phase.TALK:
            return "It is your turn to speak in the meeting."
        if self.phase is Phase.VOTE:
            return "Vote for the player to send away, or skip."
        dead, others = map(self.list_names, (self.bodies_near(seat), self.company(seat)))
        return (
            f"Turn {self.turn + 1} of {self.parameters.turns}. You are in "
            f"{ROOMS[self.players[seat].room]}, with {others or 'nobody'}."
            + f" Lying dead here: {dead}."
            * bool(dead)
        )

    def knowledge(self, seat: int) -> Knowledge:
        legal, own = tuple(self.legal_actions(seat)), self.players[seat]
        sights = (self.company(seat), self.present, self.claims)
        return Knowledge(seat, seat == self.impostor, own, self.phase, legal, *sights)

    def vector(self, seat: int) -> Sequence[float]:
        own, is_impostor, most = self.players[seat], seat == self.impostor, self.parameters
        groups = [[seat], self.present, self.company(seat), self.bodies_near(seat), own.passed]
        said, seats = set(self.claims), range(self.seats)
        return [
            *(is_impostor, own.alive, self.turn / most.turns),
            is_impostor * self.cooldown / max(most.cooldown, 1),
            *(self.phase is phase for phase in Phase),
            *(own.room == room for room in range(len(ROOMS))),
            *(turns / (3 * TASK_TURNS) for turns in own.work),
            *(other in group for group in [*groups, [own.witnessed]] for other in seats),
            *(
                (speaker, first + other) in said
                for first in (FIRST_TARGET, FIRST_TESTIMONY)
                for speaker in seats
                for other in seats
            ),
        ]

    def board(self, informed: Collection[int]) -> Json:
        """Of the rooms, only those in which the informed stand."""
        lit = {self.players[seat].room for seat in informed}
        lit = set(range(len(ROOMS))) if len(set(informed)) == self.seats else lit
        cards = []
        for seat, each in enumerate(self.players):
            known = seat in informed and self.impostor >= 0
            seen = seat in informed or (each.room in lit and each.alive)
            card: Json = {"room": each.room if seen else None, "out": seat not in self.present}
            if known:
                card |= {"impostor": seat == self.impostor, "alive": each.alive, "work": each.work}
            cards.append(card)
        places = [
            f"{name} is in {ROOMS[card['room']]}{', the impostor' * card.get('impostor', False)}."
            for name, card in zip(self.names, cards, strict=True)
            if card["room"] is not None
        ]
        return {
            "summary": " ".join([f"Turn {self.turn}.", *places]),
            "turn": self.turn,
            "meeting": self.phase is not Phase.ROOMS,
            "rooms": [{"name": name, "lit": room in lit} for room, name in enumerate(ROOMS)],
            "cards": cards,
            "bodies": [list(body) for body in self.bodies if body[1] in lit],
        }

    def metrics(self) -> Mapping[str, float | Sequence[float]]:
        def share(hits: Sequence[bool]) -> float:
            return sum(hits) / len(hits) if hits else nan

        crew = [seat != self.impostor for seat in range(self.seats)]
        hits = [
            [target == self.impostor for voter, target in self.votes if voter == seat and of_crew]
            for seat, of_crew in enumerate(crew)
        ]
        return {
            "crew_side_win_rate": self.crew_won,
            "win_rate_as_crew": [self.crew_won if each else nan for each in crew],
            "win_rate_as_impostor": [nan if each else not self.crew_won for each in crew],
            "judgement": [share(each) for each in hits],
            "meetings_that_caught_it": share(self.verdicts),
            "meetings": len(self.verdicts),
        }
