"""A study as a static site."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from arena.agents.hosting import Hosting
from arena.agents.llm.options import validate_llm
from arena.agents.spec import AgentSpec
from arena.engine.replay import replay
from arena.local.publishing.site import BoardPage, MatchPage, Replay, game_stem, writing_site
from arena.local.studies.matches import Field, StudyMatch
from arena.reports.chart import draw_costs
from arena.reports.endings import episode_headline, match_ending, seat_names_in
from arena.reports.result import summarise
from arena.reports.study import Study


def write_site(
    folder: Path,
    title: str,
    study: Study,
    fields: Sequence[Field],
    private_prompts: Mapping[str, AgentSpec] | None = None,
) -> None:
    """Given the agents by name as `private_prompts`, it shows their system prompts and what their
    harnesses wrote."""
    systems = {
        name: validate_llm(spec, Hosting()).system_prompt() or ""
        for name, spec in (private_prompts or {}).items()
        if spec.kind == "llm"
    }
    games = [
        BoardPage(
            game_stem(field.game.name),
            field.game.name,
            field.game.rules,
            study.games[field.game.name],
            [_match_page(match, systems) for match in field.matches if match.tally.episodes],
        )
        for field in fields
    ]
    with writing_site(folder, title, private_prompts=private_prompts is not None) as site:
        # Its troubles can name an endpoint's address.
        site.file("report.json", study.model_dump_json(exclude={"troubles"}).encode())
        if costs := study.strength_by_cost():
            site.file("costs.svg", draw_costs(*costs))
        site.page("index.html", "study.html", study=study, games=games, charted=bool(costs))
        site.boards(games)


def _match_page(match: StudyMatch, systems: Mapping[str, str]) -> MatchPage:
    tally = match.tally
    # Its page does not say how many episodes were distinct, so they are not counted.
    result = summarise(match.game, match.plan, match.names, tally, distinct_episodes=tally.episodes)
    return MatchPage(
        stem=match.folder.name,
        game=match.game.name,
        scenario=match.fixture.scenario,
        result=result,
        ending=match_ending(match.game, result),
        slow=match.slow,
        replays=lambda most: _replays(match),
        system_prompts={name: systems[name] for name in match.names if systems.get(name)},
    )


def _replays(match: StudyMatch) -> Iterator[Replay]:
    game, seats = match.game, range(match.game.seats)
    for number, episode in match.episodes():
        names = [match.names[agent] for agent in episode.occupants]
        yield Replay(
            episode=number,
            names=names,
            seat_names=seat_names_in(game, episode),
            ending=episode_headline(game, episode, names),
            drawing=game.drawing,
            frames=replay(game, episode, informed=seats, notes_of=seats),
        )
