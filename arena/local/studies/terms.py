"""What a study's file asks for."""

import json
import tomllib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from arena.agents.expansion import parse_specs
from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.options import Options, parse_options
from arena.games.registry import load_game

EPISODES, MOST_SLOW_EPISODES, MOST_EPISODES = 20, 2_000, 200_000


class Terms(Options):
    games: list[str] = Field(min_length=1)
    agents: dict[str, str] = Field(min_length=1, repr=False)
    episodes: int | None = Field(None, ge=1)
    target_interval: PositiveFloat | dict[str, PositiveFloat] | None = None
    seed: int = Field(0, ge=0, le=2**63 - 1)
    budget_usd: float | None = Field(None, ge=0)
    private_prompts: bool = False

    def specs(self, house: Collection[str]) -> dict[str, AgentSpec]:
        """By name, so that their order in the file changes nothing. A pattern makes a group."""
        specs = {}
        for name, text in self.agents.items():
            for spec in parse_specs(text, house=house):
                if spec.named_by_path:
                    label, options = f"{name}/{spec.name}", {"group": name, **spec.options}
                    specs[label] = replace(spec, label=label, options=options)
                else:
                    specs[name] = replace(spec, label=name)
        return dict(sorted(specs.items()))

    def most_episodes(self, *, slow: bool) -> int:
        """Of each match."""
        if self.target_interval is None:
            return self.episodes or EPISODES
        return self.episodes or (MOST_SLOW_EPISODES if slow else MOST_EPISODES)

    def target_of(self, game: Game) -> float:
        assert isinstance(self.target_interval, dict)
        return next(v for n, v in self.target_interval.items() if load_game(n).key == game.key)

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        target = self.target_interval
        if isinstance(target, dict) and target.keys() != set(self.games):
            raise ValueError("give target_interval a number for each game, named as in games")
        if isinstance(target, float) and target < 1:
            raise ValueError(
                "give target_interval in Elo, such as 50, or in each game's own unit, such as "
                f"{{ {json.dumps(self.games[0])} = {target:g} }}"
            )
        return self


def read_terms(path: Path) -> Terms:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8, as TOML must be. Save it as that.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not TOML: {error}. Correct it.") from None
    agents = values.get("agents")
    if isinstance(agents, dict) and (astray := sorted(agents.keys() & Terms.model_fields.keys())):
        raise BadInput(f"In {path}, {astray[0]} stands among the agents. Move it above [agents].")
    for name, spec in agents.items() if isinstance(agents, dict) else ():
        if not isinstance(spec, str):
            raise BadInput(
                f"In {path}, the agent {name!r} is not text. Write it like "
                '"gpt-4.1" = "llm:gpt-4.1,key_env=KEY", with quotes round a name that has a dot.'
            )
    return parse_options(Terms, values, subject=str(path))
