from typing import Annotated

import typer

from arena.cli.arguments import AgentNames, AsJson, GameName, Seed
from arena.cli.terminal import print_json, print_table, progress_bar, say


def shapley(
    game: GameName,
    agents: AgentNames,
    absent: Annotated[
        str | None,
        typer.Option(help="The house agent that plays for absent members: idle, or else random."),
    ] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="For each coalition.")] = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Share a team's gain among its members, by playing every coalition of them."""
    from arena.local.arguments import seated
    from arena.local.shapley import shapley as share_out
    from arena.reports.numbers import digits_for, interval, number

    with progress_bar("Playing") as progress, seated(game, agents) as (rules, specs):
        report = share_out(
            rules, specs, absent=absent, episodes=episodes, seed=seed, progress=progress
        )
    if as_json:
        print_json(report)
        return
    shares = [
        *((member.name, member) for member in report.members),
        ("The team's gain", report.gain),
    ]
    digits = digits_for(share.value for _, share in shares)
    rows = [[name, number(s.value, digits), interval(s.interval, digits)] for name, s in shares]
    print_table(["Member", "Shapley value", "95% interval"], rows)
    say(
        f"\nThe team earns {number(report.team_return.value)}, and "
        f"{number(report.empty_return.value)} with {report.absent} in every seat.\n"
        f"{report.episodes:,} episodes a coalition. Seed {report.seed}."
    )
