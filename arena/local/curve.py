"""Rating against training step, for checkpoints that may still be arriving."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from time import monotonic, sleep

from arena.agents.spec import AgentSpec
from arena.engine.plan import fresh_seed
from arena.errors import BadInput, NoMatch, UnreadableAgent
from arena.games.contract import Game
from arena.local.agents import AgentLike, expand, only_one, specs_of
from arena.local.arguments import checked, find_game, keeping_torch_settings
from arena.local.curves.checkpoints import Finder
from arena.local.curves.rating import Rater
from arena.local.curves.store import Store
from arena.local.field import Field, stamp_of
from arena.local.play import Progress
from arena.local.scoring import Company, company_given
from arena.reports.curve import Curve
from arena.reports.leaderboard import name_some

POLL_SECONDS = 1.0
"""A file is also left alone until it has not been written to for so long."""


def curve(
    game: str | Game,
    *checkpoints: AgentLike,
    episodes: int | None = None,
    anchor: AgentLike | None = None,
    opponents: Company = None,
    partners: Company = None,
    seed: int | None = None,
    cache: str | os.PathLike[str] | bool = True,
    watch: Callable[[Curve], object] | None = None,
    idle_seconds: float | None = None,
    progress: Progress | None = None,
) -> Curve:
    """Rate checkpoints against their training steps, playing few pairings.

    `episodes` is for each checkpoint: 3000 by default, or 60 with an LLM. Elo puts the `anchor`,
    by default `random`, at 1000. Where there is no Elo, or with `opponents` or `partners`, each
    point is a mean return. The option `step` gives an agent its step, if its file and name do not.

    Results are kept by the files' content, so that only new ones play next time. `cache` is
    another folder for them, or False. `watch` is called with the curve whenever new files have
    been rated, until Ctrl-C or until there has been none for `idle_seconds`.
    """
    given = checked("curve", episodes=episodes, seed=seed, seconds=idle_seconds)
    rules = find_game(game)
    if not checkpoints:
        raise BadInput("No checkpoint was given. Name a folder or a pattern after the game.")
    if given.seconds is not None and not watch:
        raise BadInput("An idle time applies only while watching. Add --watch, or leave it out.")
    others = company_given(rules, opponents, partners)
    if anchor is not None and (others or not rules.head_to_head):
        raise BadInput("An anchor is for Elo, but this curve is of mean returns. Leave it out.")
    folder = None if isinstance(cache, bool) else Path(cache).expanduser()
    store, house = Store(rules, given.seed, folder, keep=cache is not False), rules.house_agents()
    with keeping_torch_settings(), ExitStack() as stack:
        field = stack.enter_context(Field(rules, {}))
        anchors = expand(
            f"house/{rules.baseline}" if anchor is None else anchor, stack, house=house
        )
        fixed = [only_one(anchors, "Name one as the anchor.")]
        fixed += stack.enter_context(specs_of(others, house=house))
        for spec, key in zip(
            fixed, keys := [store.key_of(spec, -1 - n) for n, spec in enumerate(fixed)], strict=True
        ):
            field.enter(key, spec, stamp_of(spec))
        seed = fresh_seed() if given.seed is None else given.seed
        company = list(dict.fromkeys(keys[1:]))
        rater = Rater(field, store, keys[0], company, given.episodes, seed, progress)
        finder = Finder(field, store)
        if watch:
            return _watch(checkpoints, finder, rater, watch, given.seconds)
        finder.look(stack.enter_context(specs_of(checkpoints, house=house)))
        return _rated(finder, rater)


def _rated(finder: Finder, rater: Rater) -> Curve:
    if not finder.present:
        raise next(iter(finder.unreadable.values()), BadInput("No checkpoint has come to rate."))
    checkpoints, notes = finder.checkpoints(), []
    if numbered := all(each.step is None for each in checkpoints):
        checkpoints = [each._replace(step=n) for n, each in enumerate(checkpoints, 1)]
        notes.append("Neither the files nor their names give steps, so they are numbered in order.")
    elif stepless := [each.name for each in checkpoints if each.step is None]:
        notes.append(f"Not drawn, for lack of a step: {name_some(stepless)}. Give one with step=.")
    found = rater.rate(checkpoints, finder.present)
    notes += [f"{name} is left out. {error}" for name, error in finder.unreadable.items()]
    found.step_name = "Checkpoint" if numbered else found.step_name
    found.notes += [*notes, *filter(None, [rater.store.trouble])]
    return found


def _watch(
    sources: Sequence[AgentLike],
    finder: Finder,
    rater: Rater,
    report: Callable[[Curve], object],
    idle_seconds: float | None,
) -> Curve:
    latest, changed, house = None, monotonic(), rater.agents.game.house_agents()
    shown: set[tuple[str, str]] = set()
    with suppress(KeyboardInterrupt):
        while True:
            with ExitStack() as stack:
                specs: list[AgentSpec] = []
                for source in sources:
                    with suppress(NoMatch):
                        specs += expand(source, stack, house=house)
                finder.look(specs, settled_seconds=POLL_SECONDS)
                if finder.present and finder.found != shown:
                    try:
                        latest = _rated(finder, rater)
                    except UnreadableAgent:
                        # A trainer that keeps only its last few may have deleted one meanwhile.
                        if not finder.any_changed():
                            raise
                        continue
                    report(latest)
                    changed, shown = monotonic(), finder.found
                elif idle_seconds is not None and monotonic() - changed >= idle_seconds:
                    break
                rater.agents.close_files()
            sleep(POLL_SECONDS)
    return latest or _rated(finder, rater)
