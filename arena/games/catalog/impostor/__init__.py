"""Social deduction in four rooms, after the setting of Sarkar et al. (2025)."""

from collections.abc import Mapping

from arena.games.catalog.impostor import episode, house
from arena.games.catalog.impostor.episode import ImpostorEpisode, ImpostorParameters
from arena.games.contract import Kind
from arena.games.house import HouseAgent, Scenario
from arena.games.language.dialogue import HEARSAY, LanguageGame
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View

LAYOUT = (
    "Whether it is the impostor, and alive; the shares of the turns gone and of its cooldown left; "
    "the phase (3); its room (4); its work in each room (4). Then a flag for each seat that is "
    "itself; not known to be out; in its room; dead there; met by a body; seen to kill. Then, by "
    "speaker and target, who has suspected whom, and who has testified against whom."
)


class Impostor(LanguageGame):
    """Roles are dealt, so all seats are alike. As in the word games, no forfeit pays a team."""

    id, version, title = "impostor", 1, "Impostor"
    kind = Kind.COMPETITIVE
    min_return, max_return = 0.0, 1.0
    hidden_information = simultaneous = True
    move_notation = (
        'In the rooms, a move is "wait", "work", "report", or like "go to hold" or "kill Oak". In '
        'a meeting, it is "pass", or like "suspect Oak" or "testify against Oak". In a vote, it is '
        '"skip", or like "vote Oak".'
    )
    shard_episodes = 256
    drawing = "impostor"
    Parameters = ImpostorParameters
    parameters: ImpostorParameters
    variants = ({"players": 8, "cooldown": 0, "tasks": 2},)

    def __init__(self, parameters: ImpostorParameters) -> None:
        super().__init__(parameters)
        players = parameters.players
        view = View((15 + 6 * players + 2 * players**2,), LAYOUT, binary=False)
        self.roles = (
            Role("player", Discrete(episode.ACTION_COUNT), {VECTOR_VIEW: view}),
        ) * players
        self.rules = (
            f"{players} players share four rooms in a ring: galley, bridge, engines, hold. One is "
            "secretly the impostor, and the rest are the crew. Each turn all move at the same "
            "time: go to a neighbouring room, work or wait. You see only your own room, what is "
            "done there, and whoever passes you in a doorway. Each of the crew owes some turns of "
            "work in certain rooms; the impostor can only pretend. The impostor can kill someone "
            f"in its room, but must wait {parameters.cooldown} turns at first, after each kill and "
            "after each meeting. The dead become ghosts, who are unseen and silent but still owe "
            "their work. The living can report a body in their room, and then nothing "
            "else happens in that turn. A meeting follows. Each of the living speaks twice, and "
            "may pass, suspect someone, or testify to having seen them kill, truly or not. All "
            "then vote at the same time. Whoever alone has the most votes, and more than there "
            "are skips, is sent away and becomes a ghost. Everyone then starts from a random "
            "room. The crew, living or dead, each score 1 if the impostor is sent away or all "
            "their work is done. The impostor scores 1 if only one of the crew is left alive, or "
            f"after {parameters.turns} turns. The losers score 0. {HEARSAY}"
        )

    def new_dialogue(self, key: int) -> ImpostorEpisode:
        return ImpostorEpisode(key, self.parameters)

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return house.HOUSE_AGENTS

    def scenarios(self) -> list[Scenario]:
        """The entrant holds one seat, so it cannot gain by throwing the game with another."""
        mixed = (["sleuth", "careless"] * self.seats)[: self.seats - 1]
        alike = [Scenario.alone_among(name, self.seats) for name in ("careless", "sleuth")]
        return [*alike, Scenario("mixed", (None, *mixed))]


GAME = Impostor
