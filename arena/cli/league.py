import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from arena.cli.arguments import AsJson, GameName
from arena.cli.terminal import complain, print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from arena.exploitability.league.ledger import Generation, League
    from arena.games.contract import Game


def league(
    game: GameName,
    method: Annotated[
        Literal["self-play", "fictitious", "psro", "prioritised"] | None,
        typer.Option(help="By default psro, or that of the league resumed."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Its folder; a league there is resumed. By default leagues/GAME-METHOD."),
    ] = None,
    generations: Annotated[int, typer.Option(min=1, help="In all, counting any done.")] = 10,
    steps: Annotated[
        int, typer.Option(min=1, help="Moves that each new member learns from.")
    ] = 100_000,
    episodes: Annotated[
        int, typer.Option(min=1, max=100_000, help="For each payoff; small games need none.")
    ] = 200,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**63 - 1, help="By default 0, or that of the league.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train ever stronger agents against each other, and write them as checkpoints."""
    from arena.games.readiness import require_ready
    from arena.games.registry import load_game

    rules = require_ready(load_game(game))
    # It imports torch, for which a mistyped game need not wait.
    from arena.exploitability.league.run import run_league

    plain_name = re.sub(r"[^\w=]+", "_", rules.name).strip("_")
    folder = out or Path("leagues", f"{plain_name}-{method or 'psro'}")
    try:
        with progress_bar("Training") as progress:
            grown = run_league(
                rules,
                folder,
                method=method,
                generations=generations,
                steps=steps,
                episodes=episodes,
                seed=seed,
                progress=progress,
                announce=lambda generation: complain(_describe(generation, rules)),
            )
    except KeyboardInterrupt:
        complain(f"Stopped. Finished generations are in {folder}; the same command resumes.")
        raise
    if as_json:
        print_json(grown)
    else:
        _print_league(grown, rules, folder)


def _describe(generation: "Generation", game: "Game") -> str:
    from arena.reports.numbers import number

    line = f"Generation {generation.number}: {generation.steps:,} steps, {generation.seconds:.1f} s"
    if generation.exploitability is None:
        return f"{line}."
    return f"{line}, exploitability {number(generation.exploitability)} {game.unit}."


def _print_league(league: "League", game: "Game", folder: Path) -> None:
    from arena.reports.numbers import number

    rows = [
        [member.name, ", ".join(member.files) or "(untrained)", number(first, 3), number(second, 3)]
        for member, first, second in zip(league.members, *league.weights, strict=True)
    ]
    shares = [f"Share as {game.seat_name(seat)}" for seat in range(game.seats)]
    print_table(["Member", "Checkpoint", *shares], rows, left=2)
    say(f"\n{len(league.generations)} generations of {league.method} are in {folder}.")
    if (exploitability := league.generations[-1].exploitability) is not None:
        say(f"The exploitability of the mixture is {number(exploitability)} {game.unit}.")
    if league.mixture_files:
        say(f"The mixture as one agent: {', '.join(league.mixture_files)}.")
