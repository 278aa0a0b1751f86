"""Shows a played episode of any game in the viewer, with no server and no workers.

    python -m tests.support.drawings connect_four mcts random --out /tmp/shots

writes a screenshot for each of light and dark, desktop and phone, and one of all four. Every
frame is drawn on the way, under the site's content security policy; a console error fails.
"""

import argparse
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path
from urllib.parse import urlsplit

from PIL import Image

from arena.agents.spec import parse_spec
from arena.api.pages.filters import drawing_files
from arena.engine.plan import plan_match
from arena.engine.replay import positions, replay
from arena.engine.shard import play_shard
from arena.games.registry import load_game
from arena.local.play import loaded
from arena.settings import bundled
from tests.support.browser import chromium, watched_page

ORIGIN = "http://localhost"
POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:"}
PAGE = (
    '<!doctype html><meta charset="utf-8"><link rel="icon" href="/static/icon.svg">'
    + "".join(
        f'<link rel="stylesheet" href="/static/css/{sheet}.css">'
        for sheet in ("theme", "base", "components", "figures", "pages", "viewer")
    )
    + '<main><div class="viewer"></div></main>'
)
MOUNT = """async ({drawing, episode}) => {
  const { Viewer } = await import("/static/viewer/viewer.js");
  window.viewer = await Viewer.mount(document.querySelector(".viewer"), drawing);
  viewer.load(episode);
}"""
DRAW_ALL = "() => viewer.episode.frames.forEach((frame) => viewer.seek(frame.index))"
OFFER = """([index, moves]) => {
  viewer.load({...viewer.episode, frames: viewer.episode.frames.slice(0, index + 1)}, index);
  window.played = [];
  viewer.offer({moves, play: (action) => played.push(action)});
}"""


def play_episode(game, agents=("random",), *, seed=0):
    """The episode, and the name in each seat."""
    specs = [parse_spec(agent) for agent in agents]
    with loaded(specs, game) as players:
        profiles = [player.profile for player in players]
        plan = plan_match(game, profiles, episodes=1, seed=seed)
        plan = plan.model_copy(update={"seating": plan.seating[:1]})
        episode = play_shard(game, plan, 0, players).episode(0)
    return episode, [specs[agent].name for agent in episode.occupants]


@contextmanager
def viewing(browser, game, episode, names, *, seat=None, public=False, **look):
    """A page whose global `viewer` shows the episode. `look` may set `phone` and `dark`."""
    informed = [] if public else range(game.seats) if seat is None else [seat]
    frames = [frame.model_dump(mode="json") for frame in replay(game, episode, informed=informed)]
    seat_names = [game.seat_name(place) for place in range(game.seats)]
    shown = {"names": names, "seatNames": seat_names, "seat": seat, "frames": frames}
    with watched_page(browser, ORIGIN, **look) as page:
        page.route("**/*", _serve)
        page.goto("/")
        page.evaluate(MOUNT, {"drawing": drawing_files(game), "episode": shown})
        yield page


def offer_turn(page, game, episode, index):
    """Offers this frame's legal moves, and returns them. The page's `played` lists the clicks."""
    position = next(islice(positions(game, episode), index, None))
    moves = position.batch.text(0, position.movers[0]).moves
    page.evaluate(OFFER, [index, {str(action): name for action, name in moves.items()}])
    return list(moves)


def _serve(route):
    path = urlsplit(route.request.url).path
    file = bundled("web") / path.lstrip("/")
    if path == "/":
        route.fulfill(body=PAGE, content_type="text/html", headers=POLICY)
    elif file.is_file():
        route.fulfill(path=file)
    else:
        route.fulfill(status=404)


def _contact_sheet(paths):
    """Desktop beside phone, light above dark."""
    shots = [Image.open(path) for path in paths]
    width, height = shots[0].width, max(shot.height for shot in shots)
    sheet = Image.new("RGB", (width + shots[1].width, 2 * height), "gray")
    for place, shot in enumerate(shots):
        sheet.paste(shot, (width * (place % 2), height * (place // 2)))
    return sheet


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("agents", nargs="*", default=["random"])
    parser.add_argument("--out", type=Path, required=True, help="a folder for the screenshots")
    parser.add_argument("--frame", type=int, help="from the end if negative; default: two thirds")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seat", type=int, help="show only what this seat knows")
    parser.add_argument("--public", action="store_true", help="show what a live spectator sees")
    parser.add_argument("--turn", action="store_true", help="offer the mover's legal moves")
    asked = parser.parse_args()
    game = load_game(asked.game)
    episode, names = play_episode(game, asked.agents, seed=asked.seed)
    stem, paths = game.id.replace("/", "_"), []
    with chromium() as browser:
        for theme, width in product(("light", "dark"), ("desktop", "phone")):
            look = {"dark": theme == "dark", "phone": width == "phone"}
            view = {"seat": asked.seat, "public": asked.public}
            with viewing(browser, game, episode, names, **view, **look) as page:
                if not paths:
                    page.evaluate(DRAW_ALL)
                count = page.evaluate("viewer.last") + 1
                index = 2 * (count - 1) // 3 if asked.frame is None else asked.frame % count
                page.evaluate("(index) => viewer.seek(index)", index)
                if asked.turn:
                    offer_turn(page, game, episode, index)
                paths.append(asked.out / f"{stem}-{theme}-{width}.png")
                page.locator("main").screenshot(path=paths[-1])
    _contact_sheet(paths).save(asked.out / f"{stem}.png")
    print(f"Frame {index} of {count}: {asked.out / stem}.png")


if __name__ == "__main__":
    main()
