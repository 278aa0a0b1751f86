"""JaxMARL's Hanabi, shown with the catalog's drawing."""

from collections.abc import Collection, Mapping
from itertools import compress
from typing import Any

import numpy as np

from arena.games.adapters.jax.batch import Snapshot
from arena.games.adapters.jaxmarl.game import JaxMarlGame
from arena.games.arrays import Array, Bools, Json
from arena.games.contract import Kind


class Hanabi(JaxMarlGame):
    """Seats wait with a move of their own, since a recurrent policy was trained on those turns."""

    kind = Kind.COOPERATIVE
    drawing = "hanabi"
    has_words = bounded = True
    summary = (
        "But only one has the turn, and the others wait. You see every hand but your own. Build "
        "each colour's pile in order of rank. A hint costs a token, and a discard earns one. A "
        "card that does not fit costs a life, and losing the last one scores 0."
    )

    def read_traits(self) -> None:
        self.known_range = (0.0, float(self.env.num_colors * self.env.num_ranks))
        self.colours = list(self.env.color_map)[: self.env.num_colors]
        self.ranks = [str(rank + 1) for rank in range(self.env.num_ranks)]

    def masks(self, state: Any) -> Mapping[str, Any]:
        masks: Mapping[str, Any] = self.env.get_legal_moves(state)
        return masks

    def is_secret_move(self) -> bool:
        return False

    def timed_out(self, ends: Snapshot) -> Bools:
        return np.zeros(len(ends.movers), np.bool_)

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        size, order = self.env.hand_size, now.state.seat_order.tolist()
        others = [order[(order.index(seat) + gap) % self.seats] for gap in range(1, self.seats)]
        names = [f"{verb} {place + 1}" for verb in ("discard", "play") for place in range(size)]
        for subjects in (self.colours, self.ranks):
            names += [f"hint {s} to {self.seat_name(other)}" for other in others for s in subjects]
        return [*names, "wait"][action]

    def _card(self, one_hot: Array) -> str:
        colour, rank = np.argwhere(one_hot)[0]
        return str(self.colours[colour] + self.ranks[rank])

    def _hand(self, state: Any, seat: int, *, shown: bool) -> list[Json]:
        chair, cards = state.seat_order.tolist().index(seat), []
        for place, card in enumerate(state.player_hands[chair]):
            if card.any():
                possible = state.card_knowledge[chair, place].reshape(card.shape)
                told = state.colors_revealed[chair, place], state.ranks_revealed[chair, place]
                cards.append(
                    {
                        "card": self._card(card) if shown else None,
                        "colours": "".join(compress(self.colours, possible.any(axis=1))),
                        "ranks": "".join(compress(self.ranks, possible.any(axis=0))),
                        "hinted": any(each.any() for each in told),
                    }
                )
        return cards

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        state = now.state
        hands = [self._hand(state, s, shown=bool({*informed} - {s})) for s in range(self.seats)]
        piles = dict(zip(self.colours, map(int, state.fireworks.sum(axis=1)), strict=True))
        discards = sorted(self._card(card) for card in state.discard_pile if card.any())
        hints, lives = int(state.info_tokens.sum()), int(state.life_tokens.sum())
        deck, mover = int(state.deck.sum()), int(state.seat_order[state.cur_player_idx.argmax()])
        lines = [
            f"Piles: {' '.join(f'{colour}{height}' for colour, height in piles.items())}.",
            f"Hint tokens: {hints}. Lives: {lives}. Cards in the deck: {deck}.",
            f"Discards: {' '.join(discards) or 'none'}.",
        ]
        for seat, hand in enumerate(hands):
            cards = (f"{c['card'] or '??'} [{c['colours']} {c['ranks']}]" for c in hand)
            lines.append(f"{self.seat_name(seat)}: {', '.join(cards)}")
        return {
            "text": "\n".join([*lines, "In brackets is what the hints leave possible."]),
            "hands": hands,
            "piles": piles,
            "ranks": len(self.ranks),
            "discards": discards,
            "hints": [hints, self.env.max_info_tokens],
            "lives": lives,
            "deck": deck,
            "last": f"It is the turn of {self.seat_name(mover)}." if now.movers.any() else None,
        }

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        frame = self.frame(now, turn, [seat])
        return f"{frame['text']}\n{frame['last']}"
