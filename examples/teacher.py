"""A class competition in a game of the teacher's own.

    ARENA_SIGN_UP=open arena serve      # in the clone, so that it can import the game
    ARENA_TOKEN=... python -m examples.teacher

It adds the game, signs two members up and uploads an agent as each, schedules a nightly
tournament, and holds one at once. The token is the administrator's, which `arena serve` prints.
"""

import argparse
import secrets
import sys
from pathlib import Path

from arena import ArenaError
from arena.client import Client

GAME = "pettingzoo:examples.classroom.nim:Nim"
CLASSROOM = Path(__file__).parent / "classroom"
HOMEWORK = {"member-1": CLASSROOM / "counter.py", "member-2": CLASSROOM / "grabber.py"}


def hand_in(url: str, name: str, homework: Path) -> None:
    """What a member does, usually on the pages /sign-up and /agents/new."""
    with Client(url, token="") as visitor:
        credentials = {"name": name, "password": secrets.token_urlsafe()}
        account = visitor.request("POST", "/sign-up", credentials)
    with Client(url, account["token"]) as member:
        entry = member.wait(member.submit(GAME, homework))
        print(f"{name} entered {entry.name}: {member.page(entry)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--url", help="by default ARENA_URL, or this machine's port 8000")
    parser.add_argument("--cron", default="0 3 * * *")
    parser.add_argument("--timezone", default="UTC")
    parser.add_argument("--episodes", type=int, default=200, help="for each pairing")
    asked = parser.parse_args()

    with Client(asked.url) as teacher:
        teacher.add_game(GAME)
        for name, homework in HOMEWORK.items():
            hand_in(teacher.url, name, homework)

        # With no agents named, each night's tournament takes whoever has handed in by then.
        nightly = teacher.add_schedule(
            GAME, name="Nightly", cron=asked.cron, timezone=asked.timezone, episodes=asked.episodes
        )
        print(f"{nightly.name}: {nightly.when}. Change it at {teacher.url}/schedules\n")

        trial = teacher.wait(teacher.start_tournament(GAME, name="Trial", episodes=asked.episodes))
        print(trial.leaderboard, teacher.page(trial), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except ArenaError as error:
        sys.exit(f"Error: {error}")
