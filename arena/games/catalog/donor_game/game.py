"""The donor game's parameters, rules and scenarios."""

from collections.abc import Mapping

from pydantic import Field

from arena.games.arrays import Keys
from arena.games.catalog.donor_game.batch import DonorBatch
from arena.games.catalog.donor_game.deeds import ENDOWMENT, MULTIPLIER, STEPS
from arena.games.catalog.donor_game.house import HOUSE_AGENTS
from arena.games.catalog.donor_game.schedule import recipients
from arena.games.contract import Game, Kind
from arena.games.dilemmas.batch import shard_size
from arena.games.dilemmas.scenarios import population_scenarios
from arena.games.dilemmas.wording import plural
from arena.games.house import HouseAgent, Scenario
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View


class DonorParameters(Options):
    players: int = Field(12, ge=2, le=12, multiple_of=2, description="In two equal groups.")
    rounds: int = Field(12, ge=1, le=24, description="The players are not told.")
    chain: int = Field(3, ge=0, le=6, description="How many links of reputation a donor sees.")
    punishment: bool = Field(False, description="A donor may spend to make its recipient lose.")
    talk: bool = Field(False, description="A message may go with each deed, and into the chains.")


class DonorGame(Game):
    id = "donor_game"
    version = 1
    title = "Donor game"
    kind = Kind.MIXED_MOTIVE
    Parameters = DonorParameters
    variants = ({"players": 6, "rounds": 4, "punishment": True, "talk": True},)
    unit = "units"
    simultaneous = True
    hidden_information = True
    drawing = "donor_game"
    parameters: DonorParameters

    def __init__(self, parameters: DonorParameters) -> None:
        super().__init__(parameters)
        self.rounds, self.has_speech = parameters.rounds, parameters.talk
        self.action_count = 1 + STEPS * (1 + parameters.punishment)
        self.shard_episodes = shard_size(self.rounds, parameters.players, self.shard_episodes)
        self.recipients = recipients(parameters.players, self.rounds)
        view = View(
            (4 + 4 * parameters.chain,),
            "Whether the seat is a donor; its holdings and its recipient's, as log(1 + x) over "
            "that of the greatest return; the share of rounds played. Then for each link of the "
            "chain, newest first: whether it is known, whether its donor had nothing, the share "
            "given, and the share spent on punishing. A seat that is no donor sees no recipient.",
            binary=False,
        )
        role = Role("player", Discrete(self.action_count), {VECTOR_VIEW: view})
        self.roles = (role,) * parameters.players
        self.ideal_mean = ENDOWMENT * (1 + MULTIPLIER) * MULTIPLIER ** (self.rounds - 1) / 2
        """When every donor gives everything, which no other play can better."""
        self.min_return, self.max_return = 0.0, self._most_held()
        self.rules = " ".join(self._sentences())

    def _most_held(self) -> float:
        """At best a player keeps all it had, and gets all that the richest donor can have."""
        kept = richest = ENDOWMENT
        for _ in range(self.rounds):
            kept, richest = richest, kept + MULTIPLIER * richest
        return float(min(richest, self.ideal_mean * self.seats))

    def _sentences(self) -> list[str]:
        settings = self.parameters
        sentences = [
            f"{self.seats} players start with {ENDOWMENT} units each. In every round they are "
            "paired anew, and each is by turns a donor and a recipient. The donor gives up any "
            f"share of its units, in steps of {100 // STEPS}%, and the recipient gains "
            f"{MULTIPLIER} units for each one given."
        ]
        if settings.punishment:
            sentences.append(
                "A donor may instead spend a share on punishment: the recipient then loses "
                f"{MULTIPLIER} units for each one spent, down to nothing."
            )
        sentences.append("A donor sees both players' units, but nobody's name.")
        if settings.chain:
            sentences.append(
                f"It also sees a chain of up to {plural(settings.chain, 'deed')}: what its "
                "recipient did as a donor in the last round, what the player on the other end of "
                "that did in the round before, and so on. Your own deeds are shown to later "
                "donors in the same way."
            )
        if settings.talk:
            sentences.append("You may add a message to a deed; it is shown wherever the deed is.")
        return [
            *sentences,
            "Your score is the units you hold after the last round, which is not announced.",
        ]

    def start(self, deals: Keys) -> DonorBatch:
        return DonorBatch(self, len(deals))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return HOUSE_AGENTS

    def scenarios(self) -> list[Scenario]:
        # Odd in number, so that each kind sits in both groups. Five selfish players would drain
        # any majority to nearly nothing, so the majority meets them only in the mix.
        mix = ["matcher", "standing", "selfish", "generous", "punisher"]
        return population_scenarios(
            self.seats,
            minority={
                "cooperators": ["generous"],
                "defectors": ["selfish"],
                "discriminators": ["discriminator"],
                "judges": ["standing"],
                "a mix": mix,
            },
            majority={"matchers": ["matcher"], "a mix": mix},
        )
