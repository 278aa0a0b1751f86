"""One episode: rounds of messages, then orders, which stay secret until all are in."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from pydantic import Field

from arena.games.arrays import Floats, Json
from arena.games.catalog.diplomacy import measures, replies, telling, tensor
from arena.games.catalog.diplomacy.board import FIRST_YEAR, POWERS
from arena.games.catalog.diplomacy.knowledge import Knowledge, Message, Report
from arena.games.catalog.diplomacy.orders import (
    ACTION_NAMES,
    FIRST_RECIPIENT,
    PASS,
    Order,
    spellings,
)
from arena.games.catalog.diplomacy.position import MOVEMENT, WON, Position, adjudicate
from arena.games.children.programs import Program
from arena.games.decisions import TextTurn
from arena.games.language.dialogue import Dialogue
from arena.games.options import Options


class DiplomacyParameters(Options):
    years: int = Field(10, ge=1, le=50, description="Without a winner by then, centres decide.")
    press: int = Field(
        0, ge=0, le=5, description="Rounds of private messages before each movement phase."
    )
    orders: Literal["units", "text"] = Field(
        "units", description="An action for each unit, or all of a phase's orders as free text."
    )


class Episode(Dialogue):
    """Orders are given unit by unit, and a message is a move's speech."""

    position: Position
    _round: int
    _given: tuple[tuple[Order, ...], ...]

    def __init__(self, parameters: DiplomacyParameters, program: Program, start: Position) -> None:
        super().__init__(0, len(POWERS))
        self.names, self._program = POWERS, program
        self._rounds, self._last_year = parameters.press, FIRST_YEAR + parameters.years - 1
        self._reports: tuple[Report, ...] = ()
        self._messages: tuple[Message, ...] = ()
        self._holders: Mapping[str, int] = {}
        self._attempts: measures.Attempts = Counter()
        self._enter(start)

    def known_to(self, seats: Collection[int]) -> Knowledge:
        given = {seat: self._given[seat] for seat in sorted(seats)}
        messages = tuple(m for m in self._messages if m.sender in given or m.recipient in given)
        public = (self._last_year, self.over, self._reports, self._round, self._rounds)
        return Knowledge(self.position, *public, given, messages)

    def knowledge(self, seat: int) -> Knowledge:
        return self.known_to([seat])

    def briefing(self, seat: int) -> str:
        return telling.briefing(self.knowledge(seat))

    def vector(self, seat: int) -> Floats:  # type: ignore[override]
        return tensor.encode(self.knowledge(seat))

    def frame(self, informed: Collection[int]) -> Json:
        return telling.frame(self.known_to(informed))

    def text(self, seat: int) -> TextTurn:
        known = self.knowledge(seat)
        moves = {action: self.move_name(seat, action) for action in self.legal_actions(seat)}
        forms = {form: order.action for form, order in spellings(known.options).items()}
        aliases = {form.replace(" - ", "-"): action for form, action in forms.items()}
        situation = f"{telling.briefing(known)}\n\n{telling.unit_question(known)}"
        return TextTurn(situation, moves, forms | aliases, self.speech_limit(seat))

    def legal_actions(self, seat: int) -> Sequence[int]:
        if self._round:
            return [PASS, *(FIRST_RECIPIENT + other for other in self.knowledge(seat).recipients)]
        return [order.action for order in self._options(seat)]

    def move_name(self, seat: int, action: int) -> str:
        return ACTION_NAMES[action] if self._round else self._order(seat, action).text

    def speech_limit(self, seat: int) -> int:
        return replies.MESSAGE_LIMIT if self._round else 0

    def move_witnesses(self, seat: int) -> Collection[int] | None:
        """The orders of a phase's last step are adjudicated at once, and so are public."""
        due = zip(self.position.orders_due, self._given, strict=True)
        return [seat] if self._round or any(n - len(given) > 1 for n, given in due) else None

    def play(self, moves: Mapping[int, int], speech: Mapping[int, str]) -> None:
        if self._round:
            writers = [seat for seat, action in moves.items() if action != PASS]
            self._deliver({s: {moves[s] - FIRST_RECIPIENT: speech[s]} for s in writers})
        else:
            self._give({seat: [self._order(seat, action)] for seat, action in moves.items()})

    def metrics(self) -> Mapping[str, Sequence[float]]:
        return measures.measure(self.position, self._holders, self._attempts)

    def _options(self, seat: int) -> tuple[Order, ...]:
        return self.position.next_options(seat, self._given[seat])

    def _order(self, seat: int, action: int) -> Order:
        return next(order for order in self._options(seat) if order.action == action)

    def _deliver(self, written: Mapping[int, Mapping[int, str]]) -> None:
        self._messages += tuple(
            Message(self.position.phase, self._round, sender, recipient, words)
            for sender, letters in written.items()
            for recipient, words in letters.items()
            if words
        )
        self._round = self._round + 1 if self._round < self._rounds else 0
        self._call_movers()

    def _give(self, orders: Mapping[int, Sequence[Order]]) -> None:
        self._given = tuple((*own, *orders.get(seat, ())) for seat, own in enumerate(self._given))
        self._call_movers()
        if self.movers:
            return
        before = self.position
        after, outcomes = adjudicate(self._program, before, self._given)
        if before.stage == MOVEMENT:
            self._attempts = self._attempts + Counter(measures.attempts(before, outcomes))
            self._messages = tuple(m for m in self._messages if m.phase == before.phase)
            self._reports = ()
        self._reports += (Report(before.phase, outcomes),)
        self._enter(after)

    def _enter(self, position: Position) -> None:
        self.position, self._holders = position, measures.holders_after(self._holders, position)
        self._given = ((),) * self.seats
        self._round = int(self._rounds > 0 and position.stage == MOVEMENT)
        # The last winter is left out, since it changes no centre's owner.
        if position.phase == WON or (
            int(position.phase[1:5]) + (position.phase[0] == "W") > self._last_year
        ):
            self.movers, self._round, self.returns = (), 0, measures.scores(position)
        else:
            self._call_movers()

    def _call_movers(self) -> None:
        due = enumerate(self.position.orders_due)
        owing = tuple(seat for seat, count in due if len(self._given[seat]) < count)
        self.movers = self.position.survivors if self._round else owing


class WrittenEpisode(Episode):
    """A move is one line of text, with all of a phase's orders or of a round's messages."""

    def situation(self, seat: int) -> str:
        known = self.knowledge(seat)
        return f"{telling.briefing(known)}\n\n{telling.written_question(known)}"

    def objection(self, seat: int, move: str) -> str | None:
        read = replies.read_messages if self._round else replies.read_orders
        try:
            read(self.knowledge(seat), move)
        except replies.Refusal as refusal:
            return str(refusal)
        return None

    def legal_actions(self, seat: int) -> Sequence[int]:
        return (0,)

    def speech_limit(self, seat: int) -> int:
        return 0

    def move_witnesses(self, seat: int) -> Collection[int] | None:
        return [seat] if self._round else None

    def play(self, moves: Mapping[int, int], speech: Mapping[int, str]) -> None:
        if self._round:
            self._deliver({s: replies.read_messages(self.knowledge(s), speech[s]) for s in moves})
        else:
            self._give({seat: self._all_orders(seat, speech[seat]) for seat in moves})

    def _all_orders(self, seat: int, reply: str) -> list[Order]:
        """The default stands in for each that is left out. After a fault there is no reply."""
        orders = list(replies.read_orders(self.knowledge(seat), reply) if reply else ())
        while options := self.position.next_options(seat, orders):
            orders.append(options[0])
        return orders
