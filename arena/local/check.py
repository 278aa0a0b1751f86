"""Explains how an agent was read, and tries it. Admission runs the same check."""

from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np

from arena.agents.base import Agent, AgentFault
from arena.errors import PromptRefused, UnreadableAgent
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions
from arena.games.spaces import TEXT_VIEW
from arena.local.agents import AgentLike, only_one
from arena.local.arguments import checked, seated
from arena.local.readings import open_agent
from arena.local.trial import play_trial
from arena.local.walk import Walk
from arena.preemption import clock
from arena.reports.check import Check


def check(
    game: str | Game, agent: AgentLike, *, after: Sequence[int] = (), trial: bool = True
) -> Check:
    """Explain how an agent is read, and give its probabilities at a position.

    `after` is the action ids that lead there, chance outcomes included. `trial` adds a short
    match against `random`.
    """
    after = checked("check", after=after).after
    with seated(game, [agent]) as (rules, specs):
        spec = only_one(specs, "Check each of arena.expand(pattern).")
        with open_agent(spec, rules) as opened:
            found = check_agent(rules, opened.agent, spec.name, after=after, trial=trial)
    found.readings = opened.readings
    return found


def check_agent(
    game: Game,
    agent: Agent,
    name: str,
    *,
    after: Sequence[int] = (),
    trial: bool = True,
) -> Check:
    found, first_move = _at_position(game, agent, name, after)
    if trial:
        found.trial = play_trial(game, agent, name, first_move=first_move)
        found.assumptions = agent.profile.assumptions
    return found


def _at_position(game: Game, agent: Agent, name: str, after: Sequence[int]) -> tuple[Check, float]:
    """With the seconds that it took to answer."""
    walk = Walk(game, agent)
    walk.follow(after)
    decisions = walk.decisions()
    try:
        started = clock()
        probabilities = agent.probabilities(decisions)
        first_move = clock() - started
        action = _one_move(agent, decisions) if probabilities is None else None
    except AgentFault as failure:
        raise UnreadableAgent(f"{name} failed when asked for a move: {failure}") from None
    if probabilities is not None and not np.isfinite(probabilities).all():
        raise UnreadableAgent(
            f"{name} gives NaN or infinite outputs. Its training may have diverged: "
            "try an earlier checkpoint."
        )
    seat, profile = walk.mover(), agent.profile
    named = TEXT_VIEW in game.string_views
    legal = decisions.legal[0].nonzero()[0].tolist()
    moves = dict(walk.batch.text(0, seat).moves) if named else {a: str(a) for a in legal}
    if game.goals and profile.view != TEXT_VIEW:
        moves = {action: walk.batch.move_name(0, seat, action) for action in legal}
    found = Check(
        name=name,
        game=game.name,
        **profile.model_dump(
            include={"format", "view", "mode", "read_as", "assumptions", "details"}
        ),
        after=walk.played,
        position=walk.batch.frame(0, [seat])["text"],
        seat=seat,
        seat_name=game.seat_name(seat),
        moves=moves,
        probabilities=None if probabilities is None else probabilities[0].tolist(),
        action=action,
        trial=None,
    )
    return found, first_move


def _one_move(agent: Agent, decisions: Decisions) -> int | list[float] | None:
    reply = agent.act(decisions)
    answers: Answers | Future[Answers] = reply if isinstance(reply, Answers) else reply[0]
    if isinstance(answers, Future):
        try:
            answers = answers.result()
        except PromptRefused:
            return None
    faulted = answers.faults is not None and answers.faults.any()
    return None if faulted else answers.actions[0].tolist()
