"""Writes a static site, for a study and for a running arena alike.

Pages are built from named fields alone, so that no key, address, seed or error gets into one.
"""

import hashlib
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pydantic import BaseModel

from arena.engine.replay import Frame
from arena.errors import BadInput, Conflict
from arena.games.arrays import Json
from arena.local.publishing import assets
from arena.reports.document import Section, as_html
from arena.reports.leaderboard import Leaderboard
from arena.reports.published import Site
from arena.reports.result import Result
from arena.settings import bundled

SLOW_EPISODES, QUICK_EPISODES = 100, 4
"""The replays of one match: with an LLM or another slow agent, and without."""
MOST_REPLAYS, MOST_REPLAY_BYTES, LARGEST_REPLAY_BYTES = 10_000, 250 * 10**6, 10 * 10**6
OWN_FILES = re.compile(
    r"index\.html|style\.css|viewer\.js|report\.json|(icon|costs|overall)\.svg"
    r"|(game|tournament)-[\w-]+\.(html|svg|json)|[0-9a-f]{16}(-\d+)?\.html"
)
OWN_TITLE = " · Arena</title>".encode()
DRAFT = ".arena-draft"


class Replay(BaseModel):
    """A finished episode. `names` and `seat_names` are by seat."""

    episode: int
    names: list[str]
    seat_names: list[str]
    ending: str | None
    drawing: str | None
    frames: list[Frame]


@dataclass(eq=False)
class MatchPage:
    stem: str
    """Sixteen hexadecimal digits, which name its files."""
    game: str
    scenario: str | None
    result: Result
    ending: str | None
    slow: bool
    replays: Callable[[int], Iterator[Replay]]
    """Gives its first episodes one by one; no more than the number given will be taken."""
    system_prompts: Mapping[str, str] = field(default_factory=dict)
    """By agent. They are shown only on a site with private prompts."""

    @property
    def title(self) -> str:
        return ", ".join(agent.name for agent in self.result.agents)


@dataclass(frozen=True)
class BoardPage:
    """Of a game or a tournament."""

    stem: str
    title: str
    about: str
    board: Leaderboard | None
    matches: Sequence[MatchPage]
    standings: Sequence[Section] = ()


def digest(name: str) -> str:
    """Names are other people's text, which not every file system or address takes."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]


def game_stem(name: str) -> str:
    return f"game-{name if re.fullmatch('[a-z0-9_]{1,40}', name) else digest(name)}"


class SiteWriter:
    def __init__(self, folder: Path, title: str, *, private_prompts: bool) -> None:
        self._folder, self._private = folder, private_prompts
        self._pages = Environment(
            loader=FileSystemLoader(bundled("web") / "templates" / "site"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._pages.policies["json.dumps_kwargs"] = {}  # A frame's keys keep their order.
        self._pages.globals["title"] = title
        self._pages.filters["html"] = lambda parts: Markup(as_html(parts))
        self.report = Site(private_prompts=private_prompts)
        self._replay_bytes = 0
        self.file("style.css", assets.stylesheet().encode())
        self.file("viewer.js", assets.script().encode())
        self.file("icon.svg", (assets.STATIC / "icon.svg").read_bytes())

    def file(self, name: str, content: bytes) -> None:
        (self._folder / name).write_bytes(content)
        self.report.files += 1
        self.report.bytes += len(content)

    def page(self, name: str, template: str, **context: object) -> None:
        self.file(name, self._render(template, **context))

    def boards(
        self,
        pages: Sequence[BoardPage],
        *,
        episodes: int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        """With their matches, and up to `episodes` replays of each."""
        homes: dict[MatchPage, list[BoardPage]] = {}
        for page in pages:
            self._board(page)
            for match in page.matches:
                homes.setdefault(match, []).append(page)
        for done, (match, above) in enumerate(homes.items()):
            usual = SLOW_EPISODES if match.slow else QUICK_EPISODES
            self._match(match, above, usual if episodes is None else episodes, len(homes) - done)
            if progress:
                progress(done + 1, len(homes))

    def _render(self, template: str, **context: object) -> bytes:
        return self._pages.get_template(template).render(**context).encode(errors="replace")

    def _board(self, page: BoardPage) -> None:
        charts = {}
        if board := page.board:
            self.file(f"{page.stem}.json", board.export("json"))
            parts = (part for variant in (board, *board.held_out) for part in variant.by_role())
            for number, part in enumerate(part for part in parts if part.entries):
                charts[name := f"{page.stem}-{number}.svg"] = part.title
                self.file(name, part.export("svg"))
                if part.pareto:
                    charts[name := f"{page.stem}-{number}-pareto.svg"] = "The Pareto front"
                    self.file(name, part.export("svg", "pareto"))
        self.page(f"{page.stem}.html", "board.html", page=page, charts=charts)

    def _match(self, match: MatchPage, above: list[BoardPage], wanted: int, left: int) -> None:
        """It gets an even share of the room that remains for the `left` matches."""
        room = MOST_REPLAY_BYTES - self._replay_bytes
        share = self._replay_bytes + room / left
        wanted = min(wanted, match.result.episodes)
        most = min(wanted, -((self.report.replays - MOST_REPLAYS) // left))
        listed = []
        for replay in islice(match.replays(most), most) if most else ():
            page = self._episode(match, above, replay)
            if len(page) > min(LARGEST_REPLAY_BYTES, MOST_REPLAY_BYTES - self._replay_bytes):
                break
            self.file(f"{match.stem}-{replay.episode}.html", page)
            self._replay_bytes += len(page)
            listed.append(replay.model_copy(update={"frames": []}))
            if self._replay_bytes >= share:
                break
        self.report.matches += 1
        self.report.replays += len(listed)
        self.report.left_out += wanted - len(listed)
        self.page(
            f"{match.stem}.html",
            "match.html",
            match=match,
            above=above,
            replays=listed,
            tables=[each for each in match.result.sections() if isinstance(each, list)],
            system_prompts=match.system_prompts if self._private else {},
        )

    def _episode(self, match: MatchPage, above: list[BoardPage], replay: Replay) -> bytes:
        notes = {
            (frame.index, move.seat): self._transcript(move.note)
            for frame in replay.frames
            for move in frame.moves
            if move.note and "attempts" in move.note
        }
        # The viewer takes each transcript from the page's text, so it is there only once.
        no_notes = {"moves": {"__all__": {"note"}}}
        drawn = {
            "names": replay.names,
            "seatNames": replay.seat_names,
            "ending": replay.ending,
            "script": assets.drawing_module(replay.drawing),
            "frames": [frame.model_dump(mode="json", exclude=no_notes) for frame in replay.frames],
        }
        context = {"match": match, "above": above, "replay": replay}
        return self._render("episode.html", notes=notes, drawn=drawn, **context)

    def _transcript(self, note: Json) -> Json:
        """A note's other fields can name an endpoint's address, or quote a harness's code."""
        said = ("prompt", "reasoning", "reply", "fault")
        return {
            "prompt": note.get("prompt"),
            "image": note.get("image"),
            "messages": note.get("messages", []) if self._private else [],
            "attempts": [{part: each.get(part) for part in said} for each in note["attempts"]],
        }


@contextmanager
def writing_site(folder: Path, title: str, *, private_prompts: bool) -> Iterator[SiteWriter]:
    """An earlier site stays until the new one is whole. Other files in the folder are kept."""
    draft, index = folder / DRAFT, folder / "index.html"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        earlier = sorted(path for path in folder.iterdir() if OWN_FILES.fullmatch(path.name))
        if earlier and not (index.is_file() and OWN_TITLE in index.read_bytes()):
            raise Conflict(
                f"{folder} is no site of Arena's, and its {earlier[0].name} would be lost. "
                "Move that, or name another folder."
            )
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield SiteWriter(draft, title, private_prompts=private_prompts)
        # First, since it marks the folder as a site.
        (draft / index.name).replace(index)
        for path in {*earlier} - {index}:
            path.unlink()
        for path in list(draft.iterdir()):
            path.replace(folder / path.name)
    except OSError as error:
        raise BadInput(
            f"The site cannot be written to {folder}: {error.strerror}. Name another folder."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
