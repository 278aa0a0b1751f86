"""Runs an evolution here, with no server."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import binomtest

from arena.agents.base import Agent
from arena.agents.spec import AgentSpec, distinct_names
from arena.engine.plan import fresh_seed
from arena.errors import AgentUnavailable, BadInput
from arena.games.contract import Game, require_company, role_names
from arena.games.dilemmas.rounds import figure
from arena.games.options import parse_options
from arena.local.evolution.cultural import Society
from arena.local.evolution.dynamics import Moran, PayoffTable, replicator
from arena.local.evolution.payoffs import Survey, count_lineups
from arena.local.evolution.report import Evolution, Fixation, over_runs
from arena.local.evolution.settings import DEFAULTS, Settings
from arena.local.play import Progress, loaded

CULTURAL_GAME = "donor_game"
NEGLIGIBLE_ERROR = 1e-4
"""A standard error below this share of the payoffs' span gets no note."""


def evolve(
    game: Game,
    specs: Sequence[AgentSpec],
    options: Mapping[str, object] | None = None,
    *,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Evolution:
    """The options are those of `Settings`; one that is None takes its default."""
    settings = _checked_settings(game, len(specs), options or {})
    report = Evolution(
        game=game.name,
        dynamics=settings.dynamics,
        seed=fresh_seed() if seed is None else seed,
        runs=settings.runs,
        agents=distinct_names([spec.name for spec in specs]),
    )
    progress = progress or (lambda done, total: None)
    with loaded(specs, game) as agents:
        if settings.dynamics == "cultural":
            _run_cultural(report, game, agents, settings, progress)
        elif table := _measure_payoffs(report, game, agents, settings, progress):
            if settings.dynamics == "moran":
                _run_moran(report, game, table, settings, progress)
            else:
                _run_replicator(report, game, table, settings)
    return report


def _checked_settings(game: Game, agents: int, options: Mapping[str, object]) -> Settings:
    """Refuses all that it can before an agent is loaded or a token is spent."""
    require_company(game, "Evolution")
    given = {name: value for name, value in options.items() if value is not None}
    given.setdefault("dynamics", "cultural" if game.id == CULTURAL_GAME else "replicator")
    dynamics = parse_options(Settings, given, subject="evolve").dynamics
    settings = parse_options(Settings, {**DEFAULTS[dynamics], **given}, subject="evolve")
    if len(roles := role_names(game)) > 1:
        raise BadInput(
            f"{game.name} is not symmetric: its roles are {', '.join(roles)}, and one population "
            "cannot fill them. Choose a game whose seats are alike, or hold a tournament."
        )
    if dynamics == "cultural" and game.id != CULTURAL_GAME:
        raise BadInput(
            f"Cultural dynamics are for {CULTURAL_GAME}. For {game.name}, choose moran or "
            "replicator."
        )
    if agents < (needed := 1 if dynamics == "cultural" else 2):
        raise BadInput(f"{dynamics.title()} dynamics need {needed} or more agents. Name another.")
    settings.starting_shares(agents)
    if dynamics != "cultural":
        count_lineups(game, agents)
    if dynamics == "moran":
        if settings.population < game.seats:
            raise BadInput(
                f"A population of {settings.population} cannot fill the seats of {game.name}. "
                f"Ask for at least {game.seats}."
            )
        settings.starting_counts(agents, settings.population)
    return settings


def _run_cultural(
    report: Evolution, game: Game, agents: Sequence[Agent], settings: Settings, progress: Progress
) -> None:
    """The runs advance together, so that an outage leaves whole generations."""
    societies = [
        Society(game, agents, settings, run=run, seed=report.seed) for run in range(settings.runs)
    ]
    report.cohorts = []
    for generation in range(1, settings.generations + 1):
        progress(generation - 1, settings.generations)
        try:
            for society in societies:
                report.cohorts.append(society.next_generation(generation))
        except AgentUnavailable as trouble:
            report.complete = False
            report.notes.append(f"An agent could not play on in generation {generation}: {trouble}")
            break
        cohorts = report.cohorts[-settings.runs :]
        kinds = np.array([[member.agent for member in cohort.members] for cohort in cohorts])
        shares = np.eye(len(agents))[kinds].mean(axis=1)
        returns = np.array([cohort.mean_return for cohort in cohorts])
        report.generations.append(over_runs(game, generation, shares, returns))
    report.usage = dict(sum((society.usage for society in societies), Counter[str]()))
    if unwritten := sum(society.unwritten for society in societies):
        report.notes.append(
            f"Newcomers that wrote no strategy, and kept any that their parent had: {unwritten}. "
            "A small model may need json_schema=true."
        )
    faults: Counter[int] = Counter()
    for cohort in report.cohorts:
        for member in cohort.members:
            faults[member.agent] += member.faults
    _note_faults(report, faults)


def _measure_payoffs(
    report: Evolution, game: Game, agents: Sequence[Agent], settings: Settings, progress: Progress
) -> PayoffTable | None:
    """None if an agent could not play on."""
    survey = Survey(game, agents, episodes=settings.episodes, seed=report.seed)
    report.payoffs, total = [], count_lineups(game, len(agents))
    try:
        for lineup in survey.lineups():
            report.payoffs.append(lineup)
            progress(len(report.payoffs), total)
    except AgentUnavailable as trouble:
        report.complete = False
        report.notes.append(f"An agent could not play on, so payoffs are missing: {trouble}")
    report.usage = dict(survey.usage)
    _note_faults(report, survey.faults)
    if not report.complete:
        return None
    table = PayoffTable(
        np.array([lineup.seats for lineup in report.payoffs]),
        np.array([[value or 0.0 for value in lineup.returns] for lineup in report.payoffs]),
    )
    errors = np.array([lineup.standard_errors for lineup in report.payoffs], dtype=np.float64)
    worst = errors[table.seats > 0].max()
    if np.isnan(worst) or worst > NEGLIGIBLE_ERROR * table.spread:
        size = "unknown error" if np.isnan(worst) else f"standard errors of up to {figure(worst)}"
        report.notes.append(
            f"The payoffs span {figure(table.spread)} and are estimates, with {size}. The "
            "dynamics take them as exact."
        )
    return table


def _note_faults(report: Evolution, faults: Counter[int]) -> None:
    if counts := ", ".join(f"{report.agents[agent]} {n:,}" for agent, n in (+faults).items()):
        report.notes.append(f"Faults, each of which earns the game's minimum return: {counts}.")


def _run_replicator(report: Evolution, game: Game, table: PayoffTable, settings: Settings) -> None:
    shares, returns = replicator(
        table,
        settings.starting_shares(len(report.agents)),
        generations=settings.generations,
        selection=settings.selection,
        mutation=settings.mutation,
    )
    report.generations = [
        over_runs(game, index, shares[index, None], returns[index, None])
        for index in range(len(shares))
    ]


def _run_moran(
    report: Evolution, game: Game, table: PayoffTable, settings: Settings, progress: Progress
) -> None:
    start = settings.starting_counts(len(report.agents), settings.population)
    moran = Moran(
        table,
        np.tile(start, (settings.runs, 1)),
        selection=settings.selection,
        mutation=settings.mutation,
        seed=report.seed,
    )
    for generation in range(settings.generations + 1):
        if generation:
            moran.breed()
        shares = moran.counts / moran.size
        report.generations.append(over_runs(game, generation, shares, moran.mean_returns))
        progress(generation, settings.generations)
    if settings.mutation:
        return
    takeovers = (moran.counts == moran.size).sum(axis=0).tolist()
    report.fixation = [
        Fixation(
            probability=won / settings.runs, interval=binomtest(won, settings.runs).proportion_ci()
        )
        for won in takeovers
    ]
    if undecided := settings.runs - sum(takeovers):
        report.notes.append(
            f"No agent had taken over in {undecided} of {settings.runs} runs, so the chances of "
            "fixation are too low by that much in all. Ask for more generations."
        )
