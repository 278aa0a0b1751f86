"""Many fights, and how one reads as text and as a frame."""

from collections.abc import Collection, Iterator

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json
from arena.games.catalog.duel import kernel, views
from arena.games.catalog.duel import moves as m
from arena.games.contract import ArrayBatch, Speech
from arena.games.decisions import TextTurn
from arena.games.spaces import VECTOR_VIEW

FIRST_MACRO = len(m.ACTIONS)
"""The text view's macro action for an action is the action's number plus this."""
NAMES = ("Blue", "Orange")
DRAWN = (m.X, m.Y, m.FACING, m.HEALTH)
MOST_HELD_STEPS = 4


class DuelBatch(ArrayBatch):
    def __init__(self, steps: int, size: int) -> None:
        self.steps = steps
        self.fighters = np.zeros((size, 2, m.FIGHTER_SIZE), dtype=np.int64)
        self.fighters[..., m.X] = (m.STAGE - m.START_GAP) // 2, (m.STAGE + m.START_GAP) // 2
        self.fighters[..., m.FACING] = 1, -1
        self.fighters[..., m.HEALTH] = m.FULL_HEALTH
        self.steps_left = np.full(size, steps)
        self.fighting = np.ones(size, dtype=np.bool_)

    def movers(self, episodes: Ints) -> Bools:
        return self.fighting[episodes].repeat(2).reshape(-1, 2)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return np.ones((len(episodes), len(m.ACTIONS)), dtype=np.bool_)

    def opening_moves(self, episodes: Ints, seats: Ints) -> Bools:
        return np.tile(np.arange(len(m.ACTIONS)) <= m.BACK, (len(episodes), 1))

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        kernel.advance(self.fighters, self.steps_left, self.fighting, episodes, actions)

    def returns(self, episodes: Ints) -> Floats:
        """The lead in health stands in until the result is known, as a signal for learners."""
        health = self.fighters[episodes, :, m.HEALTH]
        lead = health - health[:, ::-1]
        return np.where(self.fighting[episodes, None], lead / m.FULL_HEALTH, np.sign(lead))

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        fighters = self.fighters[episodes].astype(np.float64)
        made = fighters[..., m.ATTACKS_MADE]
        return {
            "damage_dealt": m.FULL_HEALTH - fighters[:, ::-1, m.HEALTH],
            "hit_rate": fighters[..., m.ATTACKS_LANDED] / np.where(made, made, np.nan),
            "knockout_rate": 1.0 - fighters[..., m.HEALTH].all(axis=1),
            "fight_seconds": (self.steps - self.steps_left[episodes]) / m.STEPS_PER_SECOND,
        }

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        asked = (self.fighters, self.steps_left, episodes, seats, self.steps)
        if view == VECTOR_VIEW:
            vectors = np.zeros((len(episodes), views.VECTOR_SIZE), dtype=np.float32)
            views.fill_vectors(vectors, *asked)
            return vectors
        if view == "pixels":
            return views.pixels(*asked)
        rows = (2 * episodes + seats)[:, None] ^ np.arange(2)
        return self.fighters.reshape(-1, m.FIGHTER_SIZE).take(rows, axis=0)

    def text(self, episode: int, seat: int) -> TextTurn:
        own, other = self.fighters[episode, [seat, 1 - seat]].tolist()
        lines = [
            f"You are {NAMES[seat]}. {self._clock(episode)} "
            f"The distance is {abs(own[m.X] - other[m.X])}.",
            f"You: {_describe(own, other)}",
            f"Opponent: {_describe(other, own)}",
        ]
        for whose, owner, target in (("Your", own, other), ("The opponent's", other, own)):
            if owner[m.BOLT_HEADING]:
                away = (target[m.X] - owner[m.BOLT_X]) * owner[m.BOLT_HEADING]
                where = f"{away} from" if away >= 0 else f"{-away} past"
                lines.append(f"{whose} projectile is {where} its target.")
        moves = {FIRST_MACRO + action: m.ACTIONS[action] for action in _effective_actions(own)}
        return TextTurn("\n".join(lines), moves)

    def pursue(self, episode: int, seat: int, goal: int) -> Iterator[int]:
        """No question is put while the answer could have no effect, or while all is quiet."""
        own, other = self.fighters[episode, seat], self.fighters[episode, 1 - seat]
        action = goal - FIRST_MACRO
        yield action
        for _ in range(MOST_HELD_STEPS - 1):
            gap, in_flight = abs(own[m.X] - other[m.X]), other[m.BOLT_HEADING] or own[m.Y]
            if action >= m.LIGHT or in_flight or gap < m.START_GAP:
                break
            yield action
        while len(_effective_actions(own.tolist())) == 1:
            yield m.WAIT

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return m.ACTIONS[action]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        fighters = self.fighters[episode].tolist()
        lines = [
            f"{name} at {each[m.X]}: {each[m.HEALTH]} health, {m.POSES[each[m.POSE]]}."
            for name, each in zip(NAMES, fighters, strict=True)
        ]
        return {
            "text": "\n".join([self._clock(episode), *lines]),
            "seconds": int(self.steps_left[episode]) / m.STEPS_PER_SECOND,
            "fighters": [
                [*(each[at] for at in DRAWN), m.POSES[each[m.POSE]], _phase(each)[0]]
                for each in fighters
            ],
            "bolts": [
                [seat, each[m.BOLT_X], each[m.BOLT_HEADING]]
                for seat, each in enumerate(fighters)
                if each[m.BOLT_HEADING]
            ],
        }

    def _clock(self, episode: int) -> str:
        return f"{self.steps_left[episode] / m.STEPS_PER_SECOND:.1f} seconds are left."


def _effective_actions(fighter: list[int]) -> list[int]:
    """Those that could make a difference in the coming step. The others are legal too."""
    rise, frames = fighter[m.SPEED_Y], m.FRAMES_PER_STEP - 1
    if fighter[m.Y] and m.JUMP <= fighter[m.POSE] <= m.JUMP_BACK:
        return [m.WAIT, m.LIGHT]
    stays_up = fighter[m.Y] + sum(range(rise, rise - frames, -1)) > 0 and fighter[m.Y] > 0
    if stays_up or fighter[m.BUSY] > frames:
        return [m.WAIT]
    return list(range(m.PROJECTILE if fighter[m.BOLT_HEADING] else len(m.ACTIONS)))


def _phase(fighter: list[int]) -> tuple[str, int]:
    """The part of an attack that the fighter is in, and how many frames of it are left."""
    attack, busy = m.ATTACKS.get(fighter[m.POSE]), fighter[m.BUSY]
    if attack is None or not busy:
        return "", 0
    if busy > attack.active + attack.recovery:
        return "start-up", busy - attack.active - attack.recovery
    return ("active", busy - attack.recovery) if busy > attack.recovery else ("recovery", busy)


def _describe(fighter: list[int], other: list[int]) -> str:
    behind = fighter[m.X] if fighter[m.X] <= other[m.X] else m.STAGE - fighter[m.X]
    pose, (phase, frames) = m.POSES[fighter[m.POSE]], _phase(fighter)
    facts = [f"{fighter[m.HEALTH]} health", f"{behind - m.WIDTH // 2} from the wall behind"]
    facts.append(f"pose: {pose} ({frames} frames of {phase} left)" if phase else f"pose: {pose}")
    if fighter[m.Y]:
        facts.append(f"{fighter[m.Y]} high and {'rising' if fighter[m.SPEED_Y] > 0 else 'falling'}")
    else:
        facts.append(f"free in {fighter[m.BUSY]} frames" if fighter[m.BUSY] else "free to act")
    return "; ".join(facts) + "."
