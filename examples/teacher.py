"""A class competition in a game of the teacher's own, from its announcement to the grades.

    arena serve                         # in the clone, so that it can import the game
    ARENA_TOKEN=... python -m examples.teacher

It plays the teacher and four members, who enter a package, the starter kit and a C program. The
token is the administrator's, which `arena serve` prints. Each run has new accounts of its own.
"""

import argparse
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from arena import ArenaError
from arena.client import Client, Competition
from arena.errors import Conflict, NotFound

CLASSROOM = Path(__file__).parent / "classroom"
POLL_SECONDS = 0.5


def announce(teacher: Client, run: str, timezone: str, episodes: int) -> Competition:
    terms = tomllib.loads((CLASSROOM / "course.toml").read_text())
    terms |= {"name": f"Nim {run}", "timezone": timezone, "episodes": episodes}
    start, week = datetime.now(UTC) - timedelta(minutes=10), timedelta(weeks=1)
    for number, phase in enumerate(terms["phases"]):
        phase |= {"opens": start + number * week, "closes": start + (number + 1) * week}
    return Competition.create(teacher, terms)


def sign_up(url: str, name: str, invitation: str) -> Client:
    """What a member usually does on the page /sign-up."""
    with Client(url, token="") as visitor:
        credentials = {"name": name, "password": secrets.token_urlsafe(), "invitation": invitation}
        return Client(url, visitor.request("POST", "/sign-up", credentials)["token"])


def hand_in(course: Competition, homework: Path | str) -> None:
    entry = course.client.wait(course.submit(homework))
    print(f"{entry.name} is admitted: {course.client.page(entry)}")


def program(folder: Path) -> Path | str:
    if (compiler := shutil.which("cc")) is None:
        print("There is no C compiler, so a Python file takes the program's place.")
        return CLASSROOM / "grabber.py"
    subprocess.run([compiler, "-O2", "-o", folder / "closer", CLASSROOM / "closer.c"], check=True)
    return f"exec:{folder / 'closer'}"


def play_final(course: Competition, phase: str) -> None:
    """With a real class, the phase closes by itself at its deadline."""
    course.close(phase)
    while not (standings := course.standings(phase))["final"]:
        [state] = (each for each in course.refresh()["phases"] if each["name"] == phase)
        if state["status"] == "stopped" or "could not start" in (state["reason"] or ""):
            raise ArenaError(f"The final of {phase} has stopped. See {course.page}")
        time.sleep(POLL_SECONDS)
    print(f"\n{phase}")
    for row in standings["items"]:
        print(f"  {row['place']}. {row['team']}: {row['points']:g} points, with {row['name']}")
    print()


def hold(course: Competition, members: dict[str, Competition], scratch: Path) -> None:
    (_, first), (partner, second), (_, third), (_, fourth) = members.items()
    first.create_team("Solvers")
    first.invite(partner)
    second.join("Solvers")
    hand_in(second, CLASSROOM / "solver")
    hand_in(third, third.starter_kit(scratch / "kit").folder)
    hand_in(fourth, program(scratch))
    play_final(course, "Qualifying")

    try:
        hand_in(third, CLASSROOM / "grabber.py")
    except Conflict as refusal:
        print(f"A late upload is refused: {refusal}")

    course.change_phase("Final", opens=datetime.now(UTC))
    hand_in(third, CLASSROOM / "grabber.py")
    course.client.wait(course.submit(CLASSROOM / "counter.py", opponent_in="Final"))
    play_final(course, "Final")
    try:
        third.standings("Final")
    except NotFound as refusal:
        print(f"A member sees nothing yet: {refusal}")
    print(f"Files that teams share: {len(course.duplicates())}")
    course.publish("Final")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--url", help="by default ARENA_URL, or this machine's port 8000")
    parser.add_argument("--timezone", default="UTC")
    parser.add_argument("--episodes", type=int, default=100, help="for each pairing")
    parser.add_argument("--grades", type=Path, help="by default, grades-RUN.csv")
    asked, run = parser.parse_args(), secrets.token_hex(3)

    with ExitStack() as stack:
        teacher = stack.enter_context(Client(asked.url))
        course = announce(teacher, run, asked.timezone, asked.episodes)
        print(f"{course.name}: {course.page}")
        invited = teacher.request("POST", "/invitations", {"label": course.name, "uses": 4})
        members = {}
        for name in (f"member-{number}-{run}" for number in range(1, 5)):
            client = stack.enter_context(sign_up(teacher.url, name, invited["invitation"]))
            members[name] = Competition.find(client, course.id)
        hold(course, members, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        course.export(grades := asked.grades or f"grades-{run}.csv", "Final")
        print(f"The grades are in {grades}, and the published final is at {course.page}")


if __name__ == "__main__":
    try:
        main()
    except ArenaError as error:
        sys.exit(f"Error: {error}")
