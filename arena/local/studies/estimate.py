"""What a study would cost, from playing its matches with the baseline in place of each LLM."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from arena.agents.base import Agent
from arena.agents.house import HouseRunner
from arena.agents.llm.agent import LlmAgent
from arena.agents.llm.conversation import Conversation
from arena.agents.llm.prices import Tokens
from arena.agents.spec import AgentSpec
from arena.engine.shard import play_shard
from arena.engine.tally import Tally, block_returns, tally_record
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions
from arena.leaderboards.boards import build_board
from arena.leaderboards.gaps import Series
from arena.leaderboards.kinds import Entrant
from arena.local.studies.matches import Field, StudyMatch
from arena.local.studies.targets import Targets
from arena.matchmaking.fixtures import Played
from arena.reports.study import Forecast
from arena.reports.usage import Usage, totals

SAMPLE_BLOCKS, SAMPLE_CALLS, SAMPLE_MOVES = 64, 1000, 10_000
PLAIN_REPLY_TOKENS, CONSTRAINED_REPLY_TOKENS, THINKING_REPLY_TOKENS = 300, 20, 2000


class _StandIn(HouseRunner):
    """Sees what the agent would, and counts the prompts."""

    def __init__(self, agent: Agent, game: Game) -> None:
        super().__init__(AgentSpec("house", game.baseline), game)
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


class _Rehearsal(NamedTuple):
    players: list[Agent]
    series: Series


def forecast(
    fields: Sequence[Field], history: Mapping[str, Counter[str]], targets: Targets | None
) -> Forecast:
    """Of what is left to play. `history` is each agent's usage so far."""
    needs: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    llms: dict[str, LlmAgent] = {}
    for field in fields:
        calling = [m for m in field.matches if any(isinstance(a, LlmAgent) for a in m.agents)]
        rehearsed = {m: _rehearse(m) for m in (field.matches if targets and calling else calling)}
        if targets and calling:
            _aim_for_equals(field, [each.series for each in rehearsed.values()], targets)
        for match in calling:
            players, series = rehearsed[match]
            left, blocks = match.plan.blocks - match.blocks_done, len(series.returns)
            for name, agent, player in zip(match.names, match.agents, players, strict=True):
                if left and isinstance(agent, LlmAgent) and isinstance(player, _StandIn):
                    llms[name] = agent
                    needs[name][0] += player.calls * left / blocks
                    needs[name][1] += player.tokens * left / blocks
    baselines = " or ".join(sorted({f"`{field.game.baseline}`" for field in fields}))
    rows = []
    notes = [f"Each LLM is taken to play as long as {baselines} does, and never to be asked twice."]
    if targets:
        notes.append("This is for agents that are all equal. Clear gaps end the study sooner.")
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
    return Forecast(**totals(rows), notes=notes)


def _aim_for_equals(field: Field, series: Sequence[Series], targets: Targets) -> None:
    """Lengthens the rated matches alike, until the least sure gap is known to within the target."""
    if field.complete and not any(map(targets.open_gaps, field.gaps(field.board()))):
        return
    entrants = {key: Entrant(name) for key, name in field.names.items()}
    board = build_board(field.game, entrants, [each.played for each in series])
    # On deals of their own: stand-ins play alike on the same ones, as no two LLMs would.
    apart = [each._replace(deals=index) for index, each in enumerate(series)]
    slow = {
        n for m in field.matches for n, a in zip(m.names, m.agents, strict=True) if a.profile.slow
    }
    blocks = min(len(each.returns) for each in series)
    for gaps in field.gaps(board, apart):
        pairs = [pair for pair in gaps.neighbours if slow & {gaps.entries[i].name for i in pair}]
        widest = max((gaps.margin(*pair) for pair in pairs), default=0)
        needed = math.ceil(blocks * (widest / targets.half_width(gaps)) ** 2)
        for match in compress(field.matches, abs(gaps.influence(gaps.noise.blocks)).sum(axis=0)):
            match.aim_at(min(max(needed, match.plan.blocks), targets.most(match)))


def _rehearse(match: StudyMatch) -> _Rehearsal:
    """It plays few blocks, if episodes are long."""
    players: list[Agent] = [
        _StandIn(agent, match.game) if agent.profile.slow or agent.profile.queue == "llm" else agent
        for agent in match.agents
    ]
    tally, returns, size = Tally.empty(len(players)), [], 2
    while (
        tally.blocks < SAMPLE_BLOCKS
        and sum(getattr(player, "calls", 0) for player in players) < SAMPLE_CALLS
        and tally.episodes * match.game.episode_moves < SAMPLE_MOVES
    ):
        sample = {"blocks": size, "shard_blocks": size, "seed": size}
        record = play_shard(match.game, match.plan.model_copy(update=sample), 0, players)
        tally, size = tally + tally_record(match.game, record), 2 * size
        returns.append(block_returns(match.game, record))
    played = Played(match.fixture, tally, match.plan.exact)
    return _Rehearsal(players, Series(played, np.concatenate(returns), match.plan.seed))


def _reply_tokens(agent: LlmAgent, used: Counter[str]) -> int:
    if used["calls"] and used["output_tokens"]:
        return round(used["output_tokens"] / used["calls"])
    options = agent.options
    constrained = options.json_schema and options.answer == "text"
    usual = CONSTRAINED_REPLY_TOKENS if constrained else PLAIN_REPLY_TOKENS
    usual = usual if options.reasoning_effort in (None, "none") else THINKING_REPLY_TOKENS
    return min(usual, options.max_tokens or usual)
