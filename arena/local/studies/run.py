"""Runs a study, and writes its report."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, chdir
from pathlib import Path
from typing import Literal, overload

from arena.errors import BadInput
from arena.games.readiness import require_ready
from arena.games.registry import load_game
from arena.leaderboards.gaps import widened
from arena.leaderboards.overall import overall_board
from arena.leaderboards.pairwise import RESAMPLES
from arena.leaderboards.pooled import pooled_board
from arena.local.arguments import keeping_torch_settings
from arena.local.kept.keeper import Keeper, keeping
from arena.local.kept.spending import Purse
from arena.local.studies.estimate import forecast
from arena.local.studies.matches import Field, StudyMatch, enter
from arena.local.studies.rounds import play_all
from arena.local.studies.site import write_site
from arena.local.studies.targets import Targets
from arena.local.studies.terms import read_terms
from arena.reports.leaderboard import name_some
from arena.reports.study import Forecast, Study
from arena.reports.usage import totals

SURE = "All neighbours are told apart, or their gap is known to within the target."

PathLike = str | os.PathLike[str]
Progress = Callable[[int, int, int, float], None]
"""Takes the episodes done and planned, and the calls and dollars spent."""


@overload
def run(
    study: PathLike,
    out: PathLike | None,
    *,
    estimate: Literal[False] = False,
    progress: Progress | None = None,
) -> Study: ...
@overload
def run(study: PathLike, out: PathLike | None = None, *, estimate: Literal[True]) -> Forecast: ...
def run(
    study: PathLike,
    out: PathLike | None = None,
    *,
    estimate: bool = False,
    progress: Progress | None = None,
) -> Study | Forecast:
    """Play the study in a TOML file, or go on with it, and write its report to the folder `out`.

    With `estimate`, nothing is spent or written: it gives the calls, tokens and dollars that are
    left. `progress` is called with the episodes done and planned, and the calls and dollars spent.
    """
    path = Path(study).expanduser().resolve()
    terms, folder = read_terms(path), None if out is None else Path(out).expanduser().resolve()
    if folder is None and not estimate:
        raise BadInput("A study keeps its work in a folder. Name one with --out.")
    # Paths in the file are relative to the file.
    with ExitStack() as stack, chdir(path.parent), keeping_torch_settings():
        games = {game.key: require_ready(game) for game in map(load_game, terms.games)}.values()
        keeper = stack.enter_context(
            keeping(
                "run",
                folder,
                terms.specs({name for game in games for name in game.house_agents()}),
                terms.seed,
                cap=None if estimate else terms.budget_usd,
                settings=terms.model_dump(exclude={"agents"}),
                reading=estimate,
            )
        )
        fields = [enter(stack, game, terms, keeper) for game in games]
        for name in keeper.specs:
            if all(name in field.absent for field in fields):
                raise BadInput(f"{name} can play none of the games. {fields[0].absent[name]}")
        matches, purse = [match for field in fields for match in field.matches], keeper.purse
        targets = Targets(terms, fields, folder) if terms.target_interval else None
        if estimate or folder is None:
            return forecast(fields, purse.usage, targets)

        def tell(done: int) -> None:
            if progress:
                progress(done, sum(m.plan.episodes for m in matches), purse.calls, purse.spent)

        play_all(matches, purse, tell)
        while targets and targets.plan_round():
            play_all(matches, purse, tell)
        keeper.matches += matches
        report = _report(fields, keeper, targets)
        prompted = keeper.specs if terms.private_prompts else None
        write_site(folder / "site", path.stem, report, fields, prompted)
        # The site is for publishing, and these can name an endpoint's address.
        report.troubles = _troubles(matches, purse)
        keeper.finish(report)
        return report


def _report(fields: Sequence[Field], keeper: Keeper, targets: Targets | None) -> Study:
    boards = [(field.game, field.board(RESAMPLES)) for field in fields]
    gaps = [field.gaps(board) for field, (_, board) in zip(fields, boards, strict=True)]
    matches = [match for field in fields for match in field.matches]
    for match in matches:
        keeper.count(match.names, match.tally)
    pooled = pooled_board(
        {key: name for field in fields for key, name in field.names.items()},
        [(f.game, match.played) for f in fields if f.game.head_to_head for match in f.played],
    )
    factors = sorted((factor, n) for field in fields for n, factor in field.widening().items())
    unsure = [
        parts[0].noise.game.name for parts in gaps if targets and any(map(targets.open_gaps, parts))
    ]
    complete = all(field.complete for field in fields)
    notes = [f"The order is not yet sure in {name_some(unsure)}."] if unsure else []
    if targets and complete:
        notes += ["Raise `episodes` to let its matches grow longer."] if unsure else [SURE]
    return Study(
        **totals(keeper.usage()),
        complete=complete,
        episodes=sum(match.tally.episodes for match in matches),
        planned_episodes=sum(match.plan.episodes for match in matches),
        seed=keeper.seed,
        overall=overall_board(boards, resamples=RESAMPLES),
        bradley_terry=pooled and widened(pooled, {name: factor for factor, name in factors}),
        games={game.name: board for game, board in boards},
        gaps={
            game.name: [gap for part in parts for gap in part.report()]
            for (game, _), parts in zip(boards, gaps, strict=True)
        },
        notes=notes,
    )


def _troubles(matches: Sequence[StudyMatch], purse: Purse) -> list[str]:
    troubles = {}
    for match in matches:
        for outage in match.outage.each if match.outage else ():
            name, shared = match.names[outage.agent], outage.reason == purse.refusal()
            troubles["" if shared else name] = (
                f"{name} could not play on: " * (not shared) + outage.reason
            )
        if match.blocks_done < match.plan.blocks and not match.outage:
            troubles[""] = purse.refusal()
    return [troubles[name] for name in sorted(troubles)]
