"""JaxMARL's multi-agent particle environments."""

from collections.abc import Collection

from arena.games.adapters.jax.batch import Snapshot
from arena.games.adapters.jaxmarl.game import JaxMarlGame
from arena.games.arrays import Json
from arena.games.contract import Kind
from arena.games.spaces import Discrete

OPEN = ("MPE_simple_v3", "MPE_simple_spread_v3", "MPE_simple_tag_v3")
"""In the others, a goal, a key or a position is hidden from someone."""
TOGETHER = ("spread", "reference", "speaker_listener", "facmac")
CHASES = ("tag", "world_comm", "facmac")
MOVES = ("stay", "left", "right", "down", "up")


class Particles(JaxMarlGame):
    drawing = "particles"

    def read_traits(self) -> None:
        self.hidden_information = self.env_id not in OPEN
        if "facmac" in self.env_id:  # The environment moves the prey, and ignores its action.
            self.agents = self.agents[: self.env.num_adversaries]
        if any(name in self.env_id for name in TOGETHER):
            self.kind = Kind.COOPERATIVE
        elif self.env_id != "MPE_simple_v3":
            self.kind = Kind.COMPETITIVE
            self.teams = tuple(int("adversary" not in a and "eve" not in a) for a in self.agents)

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        walks = self.env.moveable.tolist()[seat] and self.roles[seat].actions == Discrete(
            len(MOVES)
        )
        return MOVES[action] if walks else str(action)

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        """Its episodes last a step longer than `max_steps`."""
        frame = super().frame(now, turn, informed)
        frame |= {"bodies": [], "velocities": [], "step": [turn, self.env.max_steps + 1]}
        if self.sees_all(informed):
            chase = any(name in self.env_id for name in CHASES)
            kinds = ["prey" if chase and "adversary" not in a else "agent" for a in self.env.agents]
            solid = self.env.collide.tolist()[len(kinds) :]
            kinds += ["obstacle" if each else "landmark" for each in solid]
            places = now.state.p_pos.astype(float).round(3).tolist()
            frame["velocities"] = now.state.p_vel[: self.seats].astype(float).round(3).tolist()
            frame["bodies"] = [
                {"kind": kind, "radius": round(radius, 3), "at": at}
                for kind, radius, at in zip(kinds, self.env.rad.tolist(), places, strict=True)
            ]
        return frame
