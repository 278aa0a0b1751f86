"""Runs a study, and writes its report."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, chdir
from pathlib import Path
from typing import Literal, overload

from arena.agents.hosting import Hosting
from arena.agents.llm.options import validate_llm
from arena.agents.llm.prices import Price
from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.games.registry import load_game
from arena.leaderboards.boards import build_board
from arena.leaderboards.kinds import Entrant
from arena.leaderboards.overall import overall_board
from arena.leaderboards.pairwise import RESAMPLES
from arena.leaderboards.pooled import pooled_board
from arena.local.arguments import keeping_torch_settings
from arena.local.episode_files import episode_json
from arena.local.studies.estimate import forecast
from arena.local.studies.folder import MANIFEST, check_folder, holding, write_whole
from arena.local.studies.matches import Field, StudyMatch, enter
from arena.local.studies.rounds import play_all
from arena.local.studies.site import write_site
from arena.local.studies.spending import Purse, StudyMeter
from arena.local.studies.terms import Terms, identity, read_terms
from arena.reports.leaderboard import name_some
from arena.reports.study import Forecast, Study, Usage

PathLike = str | os.PathLike[str]
Progress = Callable[[int, int, int, float], None]
"""Takes the episodes done and planned, and the calls and dollars spent."""


@overload
def run(
    study: PathLike,
    out: PathLike,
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
        specs = terms.specs()
        games = list({game.key: game for game in map(load_game, terms.games)}.values())
        identities, kept = (
            {n: identity(spec) for n, spec in specs.items()},
            folder or Path(os.devnull),
        )
        prices = _prices(specs, capped=terms.budget_usd is not None and not estimate)
        if not estimate:
            stack.enter_context(holding(kept))
        purse = Purse(folder, terms.budget_usd, prices)
        unheard = {name for name in prices if not purse.usage[name]["answered"]}
        manifest = check_folder(kept, terms, identities, unheard)
        hostings = {name: _metered(purse, name, specs[name]) for name in prices}
        fields = [enter(stack, game, terms, specs, hostings, kept) for game in games]
        for name in specs:
            if all(name in field.absent for field in fields):
                raise BadInput(f"{name} can play none of the games. {fields[0].absent[name]}")
        matches = [match for field in fields for match in field.matches]
        if estimate:
            return forecast(matches, purse.usage)
        write_whole(kept / MANIFEST, json.dumps(manifest, indent=2).encode())
        planned = sum(match.plan.episodes for match in matches)

        def tell(done: int) -> None:
            if progress:
                progress(done, planned, purse.calls, purse.spent)

        play_all(matches, purse, tell)
        report = _report(terms, fields, purse)
        _write_episodes(kept / "episodes.jsonl", matches)
        write_site(kept / "site", path.stem, report, fields)
        # The site is for publishing, and these can name an endpoint's address.
        report.troubles = _troubles(matches, purse)
        write_whole(kept / "report.json", report.model_dump_json(indent=2).encode())
        return report


def _prices(specs: Mapping[str, AgentSpec], *, capped: bool) -> dict[str, Price | None]:
    """Of the LLMs."""
    prices = {}
    for name, spec in specs.items():
        if any(member.kind == "llm" for member in spec.members):
            raise BadInput(f"A study cannot meter the LLMs of the team {name}. Enter each alone.")
        if spec.kind == "llm":
            options = validate_llm(spec, Hosting())
            prices[name] = (
                options.required_price(spec.source) if capped else options.price(spec.source)
            )
    return prices


def _metered(purse: Purse, name: str, spec: AgentSpec) -> Hosting:
    return Hosting(
        meter=StudyMeter(purse, name, validate_llm(spec, Hosting()).budgets(spec.source))
    )


def _report(terms: Terms, fields: Sequence[Field], purse: Purse) -> Study:
    boards, pooled = [], []
    faults: dict[str, Counter[str]] = defaultdict(Counter)
    for field in fields:
        results = [match.played for match in field.matches if match.tally.episodes]
        entrants = {key: Entrant(name) for key, name in field.names.items()}
        notes = [f"{name_some([*field.absent])} cannot play it."] if field.absent else []
        board = build_board(field.game, entrants, results, resamples=RESAMPLES, notes=notes)
        boards.append((field.game, board))
        pooled += [(field.game, each) for each in results if field.game.head_to_head]
        for match in field.matches:
            for name, own in zip(match.names, match.tally.agents, strict=True):
                faults[name].update(own.faults)
    rows = []
    # What an agent spent still counts once it has left the file.
    for name in sorted(
        {*terms.agents, *(name for name, used in purse.usage.items() if used["calls"])}
    ):
        used = purse.usage.get(name, Counter())
        counts = {key: round(used[key]) for key in ("calls", "input_tokens", "output_tokens")}
        known = purse.prices[name] if name in purse.prices else not used["calls"] or used["cost"]
        cost = round(used["cost"], 10) if known else None
        rows.append(
            Usage(name=name, **counts, cost=cost, faults=dict(sorted(faults[name].items())))
        )
    matches = [match for field in fields for match in field.matches]
    return Study.of(
        rows,
        complete=all(match.blocks_done == match.plan.blocks for match in matches),
        episodes=sum(match.tally.episodes for match in matches),
        planned_episodes=sum(match.plan.episodes for match in matches),
        seed=terms.seed,
        overall=overall_board(boards, resamples=RESAMPLES),
        bradley_terry=pooled_board({k: n for f in fields for k, n in f.names.items()}, pooled),
        games={game.name: board for game, board in boards},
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


def _write_episodes(path: Path, matches: Sequence[StudyMatch]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for match in matches:
            agents = [{"name": name} for name in match.names]
            for record in match.records():
                first = match.plan.episodes_of(record.shard).start
                for index in record.counted.nonzero()[0].tolist():
                    line = episode_json(match.game, first + index, record.episode(index), agents)
                    line |= {"match": match.folder.name, "scenario": match.fixture.scenario}
                    file.write(json.dumps(line) + "\n")
