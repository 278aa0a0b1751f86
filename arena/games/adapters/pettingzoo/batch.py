"""PettingZoo environments in lockstep, one for each episode."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from arena.games.adapters.common import AdaptedGame, blaming
from arena.games.adapters.pettingzoo.generators import Globals
from arena.games.adapters.pettingzoo.rendering import Renderer, data_url
from arena.games.adapters.pettingzoo.runners import Runner, start_runner
from arena.games.adapters.pettingzoo.spaces import Translator
from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys, objects
from arena.games.contract import Batch, Kind, Speech
from arena.games.decisions import TextTurn
from arena.games.free_text import free_turn
from arena.games.names import stem_of
from arena.games.native import NATIVE_VIEW
from arena.games.spaces import Continuous


def _in_full(observation: Any) -> str:
    return json.dumps(observation, default=lambda array: array.tolist(), ensure_ascii=False)


class EnvironmentGame(AdaptedGame):
    """As much of a game as it takes to play an environment, and so to infer the rest."""

    make: Callable[..., Any]
    agents: list[Any]
    seat_of: dict[Any, int]
    translators: list[Translator]
    turn_limit: int
    render_modes: list[str]
    objectives: Sequence[str] = ()
    weights: Floats = np.ones(1)
    """Of the objectives, in a return."""
    paint: Callable[[Any], Array] | None = None
    """Draws an environment with a pixel for each cell, in place of its own rendering."""
    _globals: Globals = Globals.UNUSED
    _scored_by_outcome: bool

    def start(self, deals: Keys) -> "PettingZooBatch":
        with blaming(self.id, "being reset"):
            runners = [
                start_runner(self.make(), seed, self._globals) for seed in (deals % 2**31).tolist()
            ]
            if len({id(runner.env) for runner in runners}) < len(runners):
                raise ValueError("its factory must make a new environment at every call")
        return PettingZooBatch(self, runners)

    @cached_property
    def sorts(self) -> dict[str, Bools]:
        """The seats whose names differ only in their numbers."""
        stems = np.array([stem_of(agent) for agent in self.agents])
        return {stem: stems == stem for stem in dict.fromkeys(stems.tolist())}

    def shared(self, rewards: Floats) -> Floats:
        """Episodes by seats: a team earns its mean, and so may a side."""
        if self.kind is Kind.COOPERATIVE:
            return np.repeat(rewards.mean(axis=1, keepdims=True), self.seats, axis=1)
        if not (self.teams and self.sides_share):
            return rewards
        teams, means = np.array(self.teams), np.empty_like(rewards)
        for team in set(self.teams):
            means[:, teams == team] = rewards[:, teams == team].mean(axis=1, keepdims=True)
        return means

    def returns_from(self, rewards: Floats) -> Floats:
        """An unbounded zero-sum game of two is won, drawn or lost."""
        rewards = self.shared(rewards)
        if self._scored_by_outcome:
            return np.sign((rewards - rewards[:, ::-1]).round(9))
        return rewards.clip(self.min_return, self.max_return) if self.bounded else rewards


class PettingZooBatch(Batch):
    def __init__(self, game: EnvironmentGame, runners: list[Runner]) -> None:
        self.game, self.runners = game, runners
        self._renderers: dict[tuple[int, str], Renderer] = {}

    def movers(self, episodes: Ints) -> Bools:
        game, movers = self.game, np.zeros((len(episodes), self.game.seats), dtype=np.bool_)
        with blaming(game.id, "listing its agents"):
            for row, runner in enumerate(self._runners_of(episodes)):
                for agent in runner.movers if runner.turns < game.turn_limit else ():
                    if agent not in game.seat_of:
                        raise ValueError(f"{agent!r} plays, but is not among its `possible_agents`")
                    movers[row, game.seat_of[agent]] = True
        return movers

    def truncated(self, episodes: Ints) -> Bools:
        rows = [list(map(each.truncated, self.game.agents)) for each in self._runners_of(episodes)]
        return np.array(rows, dtype=np.bool_).reshape(len(episodes), self.game.seats)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        masks = []
        with blaming(self.game.id, "listing the legal actions"):
            for runner, seat in zip(self._runners_of(episodes), seats.tolist(), strict=True):
                agent, translator = self.game.agents[seat], self.game.translators[seat]
                masks.append(translator.mask(runner.observation(agent), runner.info(agent)))
        return np.array(masks)

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        """An agent that is not in the episode sees a blank."""
        if view == NATIVE_VIEW:
            return objects(list(map(self._native, self._runners_of(episodes), seats.tolist())))
        form = self.game.roles[seats[0]].views[view]
        blank = np.clip(0, form.low, form.high)
        rows = np.full((len(episodes), *form.shape), blank, dtype=form.dtype)
        with blaming(self.game.id, "making an observation"):
            for row, (runner, seat) in enumerate(
                zip(self._runners_of(episodes), seats, strict=True)
            ):
                observation = runner.observation(self.game.agents[seat])
                if observation is not None:
                    rows[row] = self.game.translators[seat].tensor(observation)
        return rows

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        translators = self.game.translators
        with blaming(self.game.id, "playing a move"):
            for episode, joint in zip(episodes.tolist(), actions, strict=True):
                runner = self.runners[episode]
                seats = sorted(map(self.game.seat_of.__getitem__, runner.movers))
                moves = {
                    s: translators[s].action(joint[s], speech.get((episode, s))) for s in seats
                }
                runner.step({self.game.agents[seat]: move for seat, move in moves.items()})

    def objection(self, episode: int, seat: int, move: str) -> str | None:
        writes = self.game.translators[seat].writes
        return writes.objection(move) if writes else None

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        space = self.game.roles[seats[0]].actions
        if not isinstance(space, Continuous):
            return super().default_actions(episodes, seats)
        return np.tile(np.clip(0, space.low, space.high), (len(episodes), 1))

    def totals(self, episodes: Ints) -> Floats:
        """Episodes by seats by objectives: the sums of the environment's own rewards."""
        game = self.game
        totals = np.empty((len(episodes), game.seats, len(game.weights)))
        with blaming(game.id, "rewarding its agents"):
            for row, runner in enumerate(self._runners_of(episodes)):
                cut = runner.turns >= game.turn_limit
                for seat, agent in enumerate(game.agents):
                    totals[row, seat] = runner.total(agent, cut=cut)
            return np.asarray_chkfinite(totals)

    def rewards(self, episodes: Ints) -> Floats:
        """Episodes by seats, with any objectives weighted."""
        return np.asarray((self.totals(episodes) * self.game.weights).sum(axis=2))

    def returns(self, episodes: Ints) -> Floats:
        return self.game.returns_from(self.rewards(episodes))

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        game, runners = self.game, self._runners_of(episodes)
        metrics = {"reward": self.rewards(episodes)}
        if game.solo:
            metrics = {"steps": np.array([runner.turns for runner in runners], dtype=float)}
        metrics["cut_short"] = np.array([bool(runner.movers) for runner in runners], dtype=float)
        by_objective = zip(game.objectives, np.moveaxis(self.totals(episodes), 2, 0), strict=False)
        return metrics | {name: game.shared(totals) for name, totals in by_objective}

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        return [seat] if self.game.hidden_information else None

    def text(self, episode: int, seat: int) -> TextTurn:
        translator = self.game.translators[seat]
        if translator.reads_text:
            seen = translator.content(self.runners[episode].observation(self.game.agents[seat]))
        elif translator.writes:
            seen = f"You observe: {_in_full(self._native(self.runners[episode], seat))}"
        else:
            seen = self._render(episode, "ansi")
        situation = f"You are {self.game.seat_name(seat)}.\n{seen}"
        if translator.writes:
            return free_turn(self, episode, seat, situation, translator.writes.actions.max_length)
        legal = self.legal(np.array([episode]), np.array([seat]))[0].nonzero()[0].tolist()
        moves = {action: self.move_name(episode, seat, action) for action in legal}
        return TextTurn(situation, moves)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return str(self.game.translators[seat].action(np.array(action)))

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        """The library's rendering shows everything, so it needs a viewer who may see that."""
        game, turn = self.game, f"Turn {self.runners[episode].turns}."
        if game.hidden_information and len(set(informed)) < game.seats:
            return {"text": f"{turn} The position may hold secrets, so it is not shown."}
        frame: Json = {
            "text": str(self._render(episode, "ansi") or f"{turn} {self._score(episode)}.")
        }
        if game.paint:
            frame |= {"image": data_url(game.paint(self.runners[episode].env)), "cells": True}
        elif picture := self._render(episode, "rgb_array"):
            frame["image"] = picture
        return frame

    def _score(self, episode: int) -> str:
        game, rewards = self.game, self.rewards(np.array([episode]))[0]
        if game.solo:
            return f"Reward: {rewards[0]:.4g}"
        if not game.crowded:
            named = zip(game.agents, rewards, strict=True)
            return f"Rewards: {', '.join(f'{agent} {reward:.4g}' for agent, reward in named)}"
        means = (f"{stem} {rewards[seats].mean():.4g}" for stem, seats in game.sorts.items())
        return f"Mean rewards: {', '.join(means)}"

    def _runners_of(self, episodes: Ints) -> list[Runner]:
        return [self.runners[episode] for episode in episodes.tolist()]

    def _native(self, runner: Runner, seat: int) -> Any:
        with blaming(self.game.id, "making an observation"):
            observation = runner.observation(self.game.agents[seat])
            return None if observation is None else self.game.translators[seat].native(observation)

    def _render(self, episode: int, mode: str) -> Any:
        if mode not in self.game.render_modes:
            return None
        if (episode, mode) not in self._renderers:
            self._renderers[episode, mode] = Renderer(self.game.make, self.runners[episode], mode)
        return self._renderers[episode, mode].render()
