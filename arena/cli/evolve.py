import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from arena.cli.arguments import AgentNames, AsJson, GameName, Seed
from arena.cli.terminal import complain, print_json, print_table, progress_bar, say, sparkline
from arena.errors import BadInput

if TYPE_CHECKING:
    from arena.local.evolution.report import Evolution

PLOT_FORMATS = (".svg", ".png", ".pdf")


def evolve(
    game: GameName,
    agents: AgentNames,
    dynamics: Annotated[
        Literal["cultural", "moran", "replicator"] | None,
        typer.Option(help="By default cultural for donor_game, else replicator."),
    ] = None,
    generations: Annotated[
        int | None, typer.Option(help="By default 100, or 10 if cultural.")
    ] = None,
    runs: Annotated[
        int | None, typer.Option(help="Independent populations. By default 200 if moran, else 1.")
    ] = None,
    population: Annotated[int | None, typer.Option(help="For moran. By default 50.")] = None,
    shares: Annotated[
        str | None, typer.Option(help="At the start, such as 9,1. By default equal.")
    ] = None,
    selection: Annotated[
        float | None, typer.Option(help="How strongly returns count. By default 1.")
    ] = None,
    mutation: Annotated[
        float | None, typer.Option(help="The chance that a newcomer is of a random kind.")
    ] = None,
    episodes: Annotated[
        int | None,
        typer.Option(help="Per lineup: 1000, or 20 with an LLM. If cultural, per generation: 2."),
    ] = None,
    seed: Seed = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Also draw it, as .svg, .png or .pdf.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Let a population of agents evolve, and show which take over."""
    from arena.local.arguments import seated
    from arena.local.evolution.evolve import evolve as run

    if plot:
        _check_plot_path(plot)
    options = {
        "dynamics": dynamics,
        "generations": generations,
        "runs": runs,
        "population": population,
        "shares": None if shares is None else shares.split(","),
        "selection": selection,
        "mutation": mutation,
        "episodes": episodes,
    }
    with progress_bar("Evolving") as progress, seated(game, agents) as (rules, specs):
        report = run(rules, specs, options, seed=seed, progress=progress)
    if as_json:
        print_json(report)
    elif report.generations:
        _print_evolution(report)
    for note in report.notes:
        complain(note)
    if plot and report.generations:
        _save_plot(report, plot)
    if not report.complete:
        raise typer.Exit(1)


def _check_plot_path(path: Path) -> None:
    """Before the work, which may have cost tokens."""
    if path.suffix.lower() not in PLOT_FORMATS:
        raise BadInput(
            f"A plot cannot be saved as {path.name}. End its name in .svg, .png or .pdf."
        )
    if not os.access(path.parent, os.W_OK):
        raise BadInput(f"{path.parent} is no folder that can be written to. Choose another.")


def _save_plot(report: "Evolution", path: Path) -> None:
    from arena.local.evolution.plot import plot_evolution

    try:
        path.write_bytes(plot_evolution(report, path.suffix[1:].lower()))
    except OSError as error:
        raise BadInput(f"The plot was not saved: {error.strerror}. Choose another path.") from None


def _print_evolution(report: "Evolution") -> None:
    from arena.reports.numbers import digits_for, number, percent, whole

    first, last = report.generations[0], report.generations[-1]
    span = f"Generations {first.generation} to {last.generation}"
    columns, rows = ["Agent", span, "Start", "End"], []
    for index, name in enumerate(report.agents):
        shares = [generation.shares[index] for generation in report.generations]
        rows.append([name, sparkline(shares, 0, 1), percent(shares[0], 1), percent(shares[-1], 1)])
    if report.fixation:
        columns += ["Took over", "95% interval"]
        for row, fixation in zip(rows, report.fixation, strict=True):
            row += [
                percent(fixation.probability, 1),
                " to ".join(percent(end, 1) for end in fixation.interval),
            ]
    means = [generation.mean_return for generation in report.generations]
    trend, digits = sparkline(means, min(0.0, *means), max(means)), digits_for(means)
    rows.append(["Mean return", trend, number(means[0], digits), number(means[-1], digits)])
    print_table(columns, rows, left=2)
    runs = f"Mean of {report.runs:,} runs. " if report.runs > 1 else ""
    say(f"\n{report.dynamics.title()} dynamics of {report.game}. {runs}Seed {report.seed}.")
    if calls := report.usage.get("calls"):
        tokens = report.usage.get("input_tokens", 0) + report.usage.get("output_tokens", 0)
        cost = f", costing {number(report.usage['cost'])}" if "cost" in report.usage else ""
        say(f"{whole(calls)} calls and {whole(tokens)} tokens{cost}.")
    for cohort in report.cohorts or []:
        authors = [member for member in cohort.members if member.survived and member.strategy]
        if authors and cohort.generation == last.generation:
            say(f"\nThe strategies that survived run {cohort.run + 1}:")
            for member in authors:
                origin = f"{report.agents[member.agent]}, born in generation {member.born}"
                say(f"{number(member.score)} ({origin}): {member.strategy}")
