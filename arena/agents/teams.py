"""Several agents as one entrant, with a member for each seat of its side."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import TypeVar

import numpy as np

from arena.agents.base import Agent, AgentFault, Allowance, Profile, Readings, merged_answers
from arena.errors import BadInput, IncompatibleAgent
from arena.games.arrays import Array, Floats, Ints
from arena.games.contract import Game, role_names, seats_in_words
from arena.games.decisions import Answers, Decisions
from arena.games.spaces import TEXT_VIEW
from arena.games.views import show

Value = TypeVar("Value")


class Team(Agent):
    """Each member is asked about its own seat alone, and keeps its own memory."""

    def __init__(self, members: Sequence[Agent], names: Sequence[str], game: Game) -> None:
        self.members, self._names, self._game = members, names, game
        self._member_at = _seat(members, names, game)
        profiles = [member.profile for member in members]
        views = {each.view for each in profiles}
        if TEXT_VIEW in views and len(views) > 1:
            raise BadInput(
                "Either all members of a team read the text view, or none does. To mix them, "
                "name an agent for each seat in a match."
            )
        limits = [each.shard_episodes or game.large_views.get(each.view or "") for each in profiles]
        self.profile = Profile(
            format="team",
            view=_common([each.view for each in profiles]),
            mode=_common([each.mode for each in profiles]),
            read_as=self._describe(),
            assumptions=list(dict.fromkeys(text for each in profiles for text in each.assumptions)),
            details={
                "members": [f"{n} ({p.format})" for n, p in zip(names, profiles, strict=True)]
            },
            roles=list(dict.fromkeys(game.roles[seat].name for seat in self._member_at)),
            forgetful=all(each.forgetful for each in profiles),
            deterministic=all(each.deterministic for each in profiles),
            slow=any(each.slow for each in profiles),
            queue=max((each.queue for each in profiles), key=["cpu", "gpu", "llm"].index),
            shard_episodes=min(filter(None, limits), default=None),
        )

    def _describe(self) -> str:
        seated = [
            f"{self._names[member]} as {self._game.seat_name(seat)}"
            for seat, member in self._member_at.items()
        ]
        if self._game.crowded and len(self.members) < len(seated):
            held = {member: self._game.roles[seat].name for seat, member in self._member_at.items()}
            seated = [f"{self._names[member]} as {role}" for member, role in held.items()]
        lines = dict.fromkeys(filter(None, (member.profile.read_as for member in self.members)))
        return " ".join([f"It is a team: {', '.join(seated)}.", *lines])

    def _parts(self, decisions: Decisions) -> Iterator[tuple[Agent, Ints, Decisions]]:
        for seat in np.unique(decisions.seats).tolist():
            member, rows = (
                self.members[self._member_at[seat]],
                np.flatnonzero(decisions.seats == seat),
            )
            own = decisions.select(rows)
            if (view := member.profile.view) != self.profile.view:
                assert own.batch is not None
                episodes = own.tickets // self._game.seats
                own = show(
                    self._game, own.batch, view, episodes, own.seats, keys=own.keys, memory={}
                )
            memory = decisions.memory.setdefault(f"seat {seat}", {})
            yield member, rows, replace(own, memory=memory, last_notes=decisions.last_notes)

    def act(self, decisions: Decisions) -> Answers | Sequence[Future[Answers]]:
        given: list[Answers] = []
        promises: list[Future[Answers]] = []
        for member, _, own in self._parts(decisions):
            try:
                reply = member.act(own)
            except AgentFault as failure:
                reply = Answers.failed(own.tickets, failure.fault, str(failure))
            if isinstance(reply, Answers):
                given.append(reply)
            else:
                promises += reply
        if not promises:
            return merged_answers(given)
        return [*promises, *map(_kept_promise, given)]

    def probabilities(self, decisions: Decisions) -> Floats | None:
        found = np.zeros(decisions.legal.shape)
        for member, rows, own in self._parts(decisions):
            if (weights := member.probabilities(own)) is None:
                return None
            found[rows] = weights
        return found

    def watch(self, decisions: Decisions) -> None:
        for member, _, own in self._parts(decisions):
            member.watch(own)

    def played(self, decisions: Decisions, actions: Array) -> None:
        for member, rows, own in self._parts(decisions):
            member.played(own, actions[rows])

    def allowance(self) -> Allowance | None:
        return min(filter(None, (member.allowance() for member in self.members)), default=None)

    def readings(self) -> Sequence[Readings]:
        """Options apply to all members at once, so only what they share is tried on the team."""
        own = [next(iter(member.readings()), None) for member in self.members]
        doubtful = [each for each in own if each]
        agents = []
        for options, _ in doubtful[0].agents if doubtful else []:
            members = [
                next((a for o, a in readings.agents if o == options), None) if readings else member
                for member, readings in zip(self.members, own, strict=True)
            ]
            if len(found := [each for each in members if each]) == len(members):
                agents.append((options, Team(found, self._names, self._game)))
        guessed = any(each.guessed for each in doubtful)
        return [replace(doubtful[0], agents=agents, guessed=guessed)] if agents[1:] else doubtful

    def log(self) -> str:
        return "".join(member.log() for member in self.members)

    def close(self) -> None:
        for member in self.members:
            member.close()


def _seat(members: Sequence[Agent], names: Sequence[str], game: Game) -> dict[int, int]:
    """The member in each seat that the team can take: all seats, or a side's, or a role's.

    Failing that, each member takes all the seats of one role.
    """
    seats = range(game.seats)
    sides = [[s for s in seats if game.teams and game.teams[s] == t] for t in set(game.teams or ())]
    roles = [[s for s in seats if game.roles[s].name == name] for name in role_names(game)]
    for groups in ([list(seats)], sides, roles):
        seated = {
            seat: member
            for group in groups
            if len(group) == len(members)
            and all(
                game.roles[s].name in m.profile.roles for s, m in zip(group, members, strict=True)
            )
            for member, seat in enumerate(group)
        }
        whole_roles = all(set(role) <= seated.keys() or not seated.keys() & role for role in roles)
        if seated and whole_roles:
            return seated
    by_role = zip(role_names(game), members, strict=False)
    if len(roles) == len(members) and all(name in m.profile.roles for name, m in by_role):
        return {seat: member for member, group in enumerate(roles) for seat in group}
    fits = [f"{n} fits {'/'.join(m.profile.roles)}" for n, m in zip(names, members, strict=True)]
    raise IncompatibleAgent(
        f"The seats of {game.name} are for {seats_in_words(game)}, but of "
        f"this team of {len(members)}, {', '.join(fits)}. Give a member for each seat of the game "
        "or of one side, or for each role, in order."
    )


def _common(values: list[Value]) -> Value | None:
    return values[0] if len(set(values)) == 1 else None


def _kept_promise(answers: Answers) -> Future[Answers]:
    promise: Future[Answers] = Future()
    promise.set_result(answers)
    return promise
