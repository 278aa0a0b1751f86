"""What a study would cost, from playing its matches with `random` in place of each LLM."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from arena.agents.base import Agent
from arena.agents.house import HouseRunner
from arena.agents.llm.agent import LlmAgent
from arena.agents.llm.conversation import Conversation
from arena.agents.llm.prices import Tokens
from arena.agents.spec import AgentSpec
from arena.engine.shard import play_shard
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions
from arena.local.studies.matches import StudyMatch
from arena.reports.study import Forecast, Usage

SAMPLE_BLOCKS, SAMPLE_CALLS = 64, 1000
PLAIN_REPLY_TOKENS, CONSTRAINED_REPLY_TOKENS, THINKING_REPLY_TOKENS = 300, 20, 2000


class _StandIn(HouseRunner):
    """Sees what the agent would, and counts the prompts."""

    def __init__(self, agent: Agent, game: Game) -> None:
        super().__init__(AgentSpec("house", "random"), game)
        self.profile, self._agent = agent.profile, agent
        self.calls = self.tokens = 0

    def act(self, decisions: Decisions) -> Answers:
        notes = {}
        if isinstance(self._agent, LlmAgent):
            for row in range(len(decisions)):
                # A harness may fail for want of replies; Arena's own prompt is then counted.
                asked = Conversation(self._agent.setting, decisions, row)
                self.tokens += self._agent.provider.prompt_tokens(asked.messages, asked.schema)
                notes[asked.ticket] = asked.note()
            self.calls += len(decisions)
        return replace(super().act(decisions), notes=notes)


def forecast(matches: Sequence[StudyMatch], history: Mapping[str, Counter[str]]) -> Forecast:
    """Of what is left to play. `history` is each agent's usage so far."""
    needs: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    llms: dict[str, LlmAgent] = {}
    for match in matches:
        left = match.plan.blocks - match.blocks_done
        if left and any(isinstance(agent, LlmAgent) for agent in match.agents):
            players, blocks = _rehearse(match)
            for name, agent, player in zip(match.names, match.agents, players, strict=True):
                if isinstance(agent, LlmAgent) and isinstance(player, _StandIn):
                    llms[name] = agent
                    needs[name][0] += player.calls * left / blocks
                    needs[name][1] += player.tokens * left / blocks
    rows, notes = (
        [],
        ["Each LLM is taken to play as long as `random` does, and never to be asked twice."],
    )
    for name, agent in sorted(llms.items()):
        calls, sent = map(round, needs[name])
        reply, price = _reply_tokens(agent, history.get(name, Counter())), agent.price
        cost = price and calls * price.of(Tokens(round(sent / max(calls, 1)), reply))
        rows.append(
            Usage(name=name, calls=calls, input_tokens=sent, output_tokens=calls * reply, cost=cost)
        )
        priced = f"its price is {price.source}" if price else "its price is not known"
        notes.append(f"A reply of {name} is taken to have {reply:,} tokens, and {priced}.")
        if agent.setting.harness:
            notes.append(f"Replies that the harness of {name} sends back are not counted.")
    return Forecast.of(rows, notes=notes)


def _rehearse(match: StudyMatch) -> tuple[list[Agent], int]:
    """The players, and the blocks that they played: few, if episodes are long."""
    players: list[Agent] = [
        _StandIn(agent, match.game) if agent.profile.slow or agent.profile.queue == "llm" else agent
        for agent in match.agents
    ]
    blocks, size = 0, 2
    while blocks < SAMPLE_BLOCKS and sum(getattr(p, "calls", 0) for p in players) < SAMPLE_CALLS:
        sample = {"blocks": size, "shard_blocks": size, "seed": size}
        play_shard(match.game, match.plan.model_copy(update=sample), 0, players)
        blocks, size = blocks + size, 2 * size
    return players, blocks


def _reply_tokens(agent: LlmAgent, used: Counter[str]) -> int:
    if used["calls"] and used["output_tokens"]:
        return round(used["output_tokens"] / used["calls"])
    options = agent.options
    constrained = options.json_schema and options.answer == "text"
    usual = CONSTRAINED_REPLY_TOKENS if constrained else PLAIN_REPLY_TOKENS
    usual = usual if options.reasoning_effort in (None, "none") else THINKING_REPLY_TOKENS
    return min(usual, options.max_tokens or usual)
