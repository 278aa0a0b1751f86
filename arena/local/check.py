"""Explains how an agent was read, and tries it. Admission runs the same check."""

import sys
from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np

from arena.agents.base import Agent, AgentFault
from arena.errors import BadInput, PromptRefused, UnreadableAgent
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions
from arena.games.free_text import check_move
from arena.games.spaces import TEXT_VIEW
from arena.local.agents import AgentLike, only_one
from arena.local.arguments import checked, seated
from arena.local.confined import open_confined
from arena.local.readings import open_agent
from arena.local.trial import play_trial
from arena.local.walk import Walk
from arena.preemption import clock
from arena.reports.check import Check
from arena.reports.result import Result


def check(
    game: str | Game,
    agent: AgentLike,
    *,
    after: Sequence[int] = (),
    trial: bool = True,
    confined: bool = False,
    packages: Sequence[str] = (),
) -> Check:
    """Explain how an agent is read, and give its probabilities at a position.

    `after` is the action ids that lead there, chance outcomes included. `trial` adds a short
    match against `random`. With `confined` it is run, and refused, as an upload would be by a
    server that offers these `packages`.
    """
    if packages and not confined:
        raise BadInput("Packages are offered only to a confined agent. Add --confined.")
    after = checked("check", after=after).after
    with seated(game, [agent]) as (rules, specs):
        spec = only_one(specs, "Check each of arena.expand(pattern).")
        opening = open_confined(spec, rules, packages) if confined else open_agent(spec, rules)
        with opening as opened:
            try:
                found = check_agent(rules, opened.agent, spec.name, after=after, trial=trial)
            finally:
                if confined:  # As its owner would find it in the server's log.
                    sys.stderr.write(opened.agent.log())
    if confined and found.trial:
        require_playable(found.trial)
    found.readings = opened.readings
    return found


def require_playable(trial: Result) -> None:
    """Bad moves are for the ladder to rate. An agent that cannot run at all is turned away."""
    own = trial.agents[0]
    if sum(own.faults[kind] for kind in ("crash", "timeout", "nan")) >= trial.own_episodes:
        raise UnreadableAgent(
            f"It failed throughout its trial in {trial.game}: "
            f"{own.first_error or 'its outputs were NaN.'}"
        )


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
        action = _one_move(game, agent, decisions) if probabilities is None else None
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
        baseline=game.baseline,
    )
    return found, first_move


def _one_move(game: Game, agent: Agent, decisions: Decisions) -> int | list[float] | str | None:
    reply = agent.act(decisions)
    answers: Answers | Future[Answers] = reply if isinstance(reply, Answers) else reply[0]
    if isinstance(answers, Future):
        try:
            answers = answers.result()
        except PromptRefused:
            return None
    faulted = answers.faults is not None and answers.faults.any()
    if game.free_text and not faulted:
        turn = decisions.batch.text(0, int(decisions.seats[0]))
        text = answers.speech.get(int(decisions.tickets[0]), "")
        return check_move(text, turn.move_limit, turn.objection).move or None
    return None if faulted else answers.actions[0].tolist()
