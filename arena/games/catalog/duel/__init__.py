"""A real-time fighting game for two."""

from collections.abc import Mapping
from types import MappingProxyType

from pydantic import Field

from arena.games.arrays import Keys
from arena.games.catalog.duel import moves as m
from arena.games.catalog.duel import views
from arena.games.catalog.duel.batch import FIRST_MACRO, MOST_HELD_STEPS, NAMES, DuelBatch
from arena.games.catalog.duel.house import BY_STRENGTH, BY_STYLE
from arena.games.contract import Game, Kind
from arena.games.house import RANDOM, HouseAgent, idle_agent
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW, VECTOR_VIEW, Discrete, Role, View

VIEWS = {
    VECTOR_VIEW: View(
        (views.VECTOR_SIZE,),
        "The seat's fighter and then the opponent: place, speed, facing, health, frames until "
        "free, phase of attack, projectile and one-hot pose. Then the distance and the time left.",
        low=-1.0,
        binary=False,
    ),
    "pixels": View(
        views.SCREEN,
        "An RGB picture, with the seat's fighter in blue on the left.",
        high=255.0,
        binary=False,
        channel_axis=-1,
        dtype="uint8",
    ),
}

TRAITS = {
    m.LIGHT: "either block stops it; it misses a crouch or a sweep",
    m.HEAVY: "only a standing block stops it; it also hits jumpers",
    m.SWEEP: "only a low block stops it; it misses jumpers; it ducks like a crouch",
    m.THROW: "no block stops it; it misses jumpers and the stunned, and loses to a blow",
    m.PROJECTILE: (
        f"it flies {m.BOLT_SPEED} a frame, one at a time, and cancels the opponent's; either "
        "block stops it; it misses a crouch, a sweep or a high jumper"
    ),
    m.JUMP_KICK: "light while in the air; only a standing block stops it; landing ends it",
}


class DuelParameters(Options):
    seconds: int = Field(30, ge=1, le=99, description="The timer; there are ten steps a second.")


class Duel(Game):
    id = "duel"
    version = 1
    title = "Duel"
    kind = Kind.COMPETITIVE
    Parameters = DuelParameters
    zero_sum = simultaneous = True
    min_return, max_return = -1.0, 1.0
    goals = range(FIRST_MACRO, FIRST_MACRO + len(m.ACTIONS))
    move_notation = f"A move is one of: {', '.join(m.ACTIONS)}."
    opening_length = 6
    shard_episodes = 4096
    large_views = MappingProxyType({"pixels": 128, TEXT_VIEW: 256})
    drawing = "duel"
    roles = (Role("fighter", Discrete(len(m.ACTIONS)), VIEWS),) * 2

    def __init__(self, parameters: DuelParameters) -> None:
        super().__init__(parameters)
        self.steps = parameters.seconds * m.STEPS_PER_SECOND
        self.rules = _rules(parameters.seconds)

    def start(self, deals: Keys) -> DuelBatch:
        return DuelBatch(self.steps, len(deals))

    def seat_name(self, seat: int) -> str:
        return NAMES[seat]

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {"random": RANDOM, "idle": idle_agent(m.WAIT), **BY_STRENGTH, **BY_STYLE}


def _rules(seconds: int) -> str:
    overview = (
        f"Two fighters with {m.FULL_HEALTH} health each meet on a stage {m.STAGE} wide. Bring the "
        f"opponent to 0, or have more health after {seconds} seconds; equal health is a draw. "
        f"Both choose at the same time, every {m.FRAMES_PER_STEP} frames (60 make a second), and "
        "a choice takes effect as soon as the fighter is free. Forward walks towards the opponent "
        f"at {m.PACES[m.FORWARD]} a frame, and back walks away at {-m.PACES[m.BACK]}. A jump lasts "
        f"{2 * m.JUMP_SPEED + 1} frames and landing {m.LANDING_FRAMES}; a forward one covers "
        f"{(2 * m.JUMP_SPEED + 1) * m.PACES[m.JUMP_FORWARD]}. An attack has start-up frames, then "
        "active frames in which it hits within its reach, then recovery frames; you cannot block "
        "during any of them. A hit cancels the victim's attack. Hits and blocked attacks stun "
        "and push back. Frames below are start-up/active/recovery. "
        "You are not asked while you cannot act, and at a distance of "
        f"{m.START_GAP} or more a walk, crouch, block or wait lasts up to {MOST_HELD_STEPS} steps."
    )
    attacks = [
        f"- {m.POSES[pose]}: frames {attack.startup}/{attack.active}/{attack.recovery}, "
        f"reach {attack.reach or 'unlimited'}, damage {attack.damage} ({attack.chip} blocked), "
        f"stun {attack.hit_stun} ({attack.block_stun} blocked); {TRAITS[pose]}."
        for pose, attack in m.ATTACKS.items()
    ]
    return "\n".join([overview, *attacks])


GAME = Duel
