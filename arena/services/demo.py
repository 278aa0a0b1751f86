"""What `arena serve --demo` enters. Every result is then played for real."""

from sqlalchemy import select

from arena.games.registry import game_ids, load_game
from arena.services.access import ADMINISTRATOR
from arena.services.agents.submit import Submission, store_files, submit_agent
from arena.services.entries import open_ladder
from arena.services.site import Site
from arena.settings import bundled
from arena.store.shares import Priority
from arena.store.tables import Agent

DEMO_GAMES = (
    "connect_four",
    "tic_tac_toe",
    "kuhn_poker",
    "leduc_poker",
    "prisoners_dilemma",
    "simple_spread",
)


def enter_demo(site: Site) -> None:
    """A second start adds nothing."""
    with site.database.writing() as db:
        for name in DEMO_GAMES:
            open_ladder(db, load_game(name))
    for path in sorted((bundled("examples") / "agents").glob("*/*.safetensors")):
        name, game = f"{path.stem} ({path.parent.name})", path.parent.name
        with path.open("rb") as content, site.database.writing() as db:
            if game in game_ids() and not db.scalar(select(Agent.id).filter_by(name=name)):
                about = "An example that comes with Arena, trained by `arena league`."
                example = Submission(name, [game], description=about)
                example = store_files(site, example, [(path.name, content)], ADMINISTRATOR)
                # Someone's first upload should not wait behind the examples.
                submit_agent(db, site, example, ADMINISTRATOR, priority=Priority.LADDER)
