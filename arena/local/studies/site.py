"""A study as static pages, which need no server and no script. No key or address is in them."""

import re
import shutil
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from arena.engine.replay import Frame, replay
from arena.local.studies.matches import Field, StudyMatch
from arena.reports import numbers
from arena.reports.chart import draw_costs
from arena.reports.document import as_html
from arena.reports.endings import episode_ending
from arena.reports.study import Study
from arena.settings import bundled

SHOWN_EPISODES, SHOWN_QUICK_EPISODES = 100, 4
OWN_PAGES = re.compile(r"costs\.svg|game-\d+\.(html|svg)|[0-9a-f]{16}(-\d+)?\.html")
SHEETS = ("theme", "base", "components", "study")


class Replay(NamedTuple):
    number: int
    names: list[str]
    ending: str | None
    frames: list[Frame]


def write_site(folder: Path, title: str, study: Study, fields: Sequence[Field]) -> None:
    loader = FileSystemLoader(bundled("web") / "templates" / "study")
    pages = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"html": lambda parts: Markup(as_html(parts)), "number": numbers.number}
    folder.mkdir(exist_ok=True)
    # Whoever publishes the folder may keep files of their own in it.
    for path in folder.iterdir():
        if OWN_PAGES.fullmatch(path.name):
            path.unlink()

    def write(name: str, template: str, **context: object) -> None:
        page = pages.get_template(template).render(title=title, **context)
        (folder / name).write_bytes(page.encode(errors="replace"))

    sheets = (bundled("web") / "static" / "css" / f"{name}.css" for name in SHEETS)
    (folder / "style.css").write_bytes(b"".join(sheet.read_bytes() for sheet in sheets))
    shutil.copyfile(bundled("web") / "static" / "icon.svg", folder / "icon.svg")
    (folder / "report.json").write_text(study.model_dump_json(), encoding="utf-8")
    if costs := study.strength_by_cost():
        (folder / "costs.svg").write_bytes(draw_costs(*costs))
    write("index.html", "index.html", study=study, charted=bool(costs))
    for number, field in enumerate(fields, 1):
        board, played = study.games[field.game.name], [m for m in field.matches if m.tally.episodes]
        (folder / f"game-{number}.svg").write_bytes(board.export("svg"))
        write(
            f"game-{number}.html",
            "game.html",
            number=number,
            board=board,
            game=field.game,
            matches=played,
        )
        for match in played:
            shown = islice(_replays(match), SHOWN_EPISODES if match.slow else SHOWN_QUICK_EPISODES)
            context, listed = {"number": number, "match": match}, []
            for each in shown:
                write(
                    f"{match.folder.name}-{each.number}.html",
                    "episode.html",
                    replay=each,
                    **context,
                )
                listed.append(each._replace(frames=[]))
            write(f"{match.folder.name}.html", "match.html", replays=listed, **context)


def _replays(match: StudyMatch) -> Iterator[Replay]:
    game, seats = match.game, range(match.game.seats)
    for record in match.records():
        first = match.plan.episodes_of(record.shard).start
        for index in record.counted.nonzero()[0].tolist():
            episode = record.episode(index)
            names = [match.names[agent] for agent in episode.occupants]
            frames = replay(game, episode, informed=seats, notes_of=seats)
            yield Replay(first + index, names, episode_ending(game, episode, names), frames)
