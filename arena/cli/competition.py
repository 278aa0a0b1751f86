"""`arena competition`: hold a running arena's competitions, and take part in them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer

from arena.cli.arguments import AsJson
from arena.cli.calling import ServerUrl, connect
from arena.cli.terminal import print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from arena.client import Competition

app = typer.Typer(help="Hold competitions, and take part in them.", no_args_is_help=True)

Reference = Annotated[str, typer.Argument(metavar="COMPETITION", help="Its name or its id.")]
PhaseName = Annotated[str, typer.Argument(metavar="PHASE", help="Its name.")]
TeamName = Annotated[str, typer.Argument(metavar="TEAM", help="Its name.")]
Reason = Annotated[str, typer.Option(help="For the record.")]
TIME_HELP = "Such as 2030-03-01T18:00; without an offset, in the competition's time zone."
MEMBERS, ORGANISERS = "For members", "For organisers"


@app.command(rich_help_panel=ORGANISERS)
def create(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="Its terms and phases.")],
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Announce a competition."""
    from arena.client import Competition

    with connect(url) as client:
        _show(Competition.create(client, file), as_json)


@app.command("list", rich_help_panel=MEMBERS)
def list_(url: ServerUrl = None, as_json: AsJson = False) -> None:
    """List the competitions, newest first."""
    from arena.client import Competition

    with connect(url) as client:
        found = [each.document for each in Competition.all(client)]
    rows = [
        [c["id"], c["name"], ", ".join(f"{p['name']} ({p['status']})" for p in c["phases"])]
        for c in found
    ]
    _list(found, ["Id", "Name", "Phases"], rows, as_json, "There is no competition yet.")


@app.command(rich_help_panel=MEMBERS)
def show(competition: Reference, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """Show its phases and teams."""
    with _opened(competition, url) as found:
        _show(found, as_json)


@app.command(rich_help_panel=MEMBERS)
def starter_kit(
    competition: Reference,
    game: Annotated[str | None, typer.Option(help="By default, its first.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, GAME_agent.")] = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Write a working agent, with a check under the competition's terms."""
    with _opened(competition, url) as found:
        kit = found.starter_kit(out, game)
    _done(kit.model_dump(mode="json"), f"Wrote {kit.folder}. Start with README.md.", as_json)


@app.command(rich_help_panel=MEMBERS)
def submit(
    competition: Reference,
    agent: Annotated[str, typer.Argument(help="A file or a folder, then any ,option=value.")],
    name: Annotated[str | None, typer.Option(help="By default, the file's.")] = None,
    file: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Another file that it needs.")
    ] = None,
    opponent_in: Annotated[
        str | None, typer.Option(metavar="PHASE", help="For an organiser: add it as an opponent.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Wait until it is admitted or rejected.")] = True,
    timeout: Annotated[float, typer.Option(min=0, help="The most seconds to wait.")] = 600,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Upload an agent for your team."""
    with _opened(competition, url) as found:
        entry = found.submit(agent, name=name, files=file or [], opponent_in=opponent_in)
        if wait:
            with progress_bar("Waiting for admission"):
                entry = found.client.wait(entry, timeout=timeout)
    if as_json:
        print_json(entry)
    else:
        say(f"{entry.name}, version {entry.version}, is {entry.status} in {found.name}.")


@app.command(rich_help_panel=MEMBERS)
def standings(
    competition: Reference,
    phase: Annotated[str | None, typer.Option(help="By default, the latest played.")] = None,
    export: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write them.")] = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Print each team's place, points and faults."""
    with _opened(competition, url) as found:
        table = found.standings(phase)
        if export:
            found.export(export, table["phase"])
    if as_json:
        return print(json.dumps(table, indent=2))
    kind = "final" if table["final"] else "practice" if table["practice"] else "provisional"
    say(f"{found.name}, {table['phase']}: {kind} standings")
    rows = [
        [
            *(str(row["place"] or ""), row["team"], ", ".join(row["members"])),
            *(row["name"], row["note"]),
            *("" if row["points"] is None else f"{row['points']:g}", str(row["faults"])),
        ]
        for row in table["items"]
    ]
    return print_table(["Place", "Team", "Members", "Entry", "", "Points", "Faults"], rows, left=5)


@app.command(rich_help_panel=MEMBERS)
def team(
    competition: Reference, name: TeamName, url: ServerUrl = None, as_json: AsJson = False
) -> None:
    """Found a team."""
    with _opened(competition, url) as found:
        _done(found.create_team(name), f"You are the first member of {name}.", as_json)


@app.command(rich_help_panel=MEMBERS)
def invite(
    competition: Reference,
    member: Annotated[str, typer.Argument(help="An account's name.")],
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Invite somebody to your team."""
    with _opened(competition, url) as found:
        _done(found.invite(member), f"{member} can now join, at {found.page}", as_json)


@app.command(rich_help_panel=MEMBERS)
def join(
    competition: Reference, team: TeamName, url: ServerUrl = None, as_json: AsJson = False
) -> None:
    """Accept a team's invitation."""
    with _opened(competition, url) as found:
        _done(found.join(team), f"You are in {team}.", as_json)


@app.command(rich_help_panel=MEMBERS)
def leave(
    competition: Reference,
    team: Annotated[str | None, typer.Option(help="By default, yours.")] = None,
    member: Annotated[str | None, typer.Option(help="By default, you.")] = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Leave a team, or decline or withdraw an invitation. An organiser can remove a member."""
    with _opened(competition, url) as found:
        found.leave(team, member)
        _show(found, as_json)


@app.command(rich_help_panel=MEMBERS)
def choose(
    competition: Reference,
    agent: Annotated[str | None, typer.Argument(help="A name or an id. Else, the newest.")] = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Choose the upload that is your team's entry."""
    with _opened(competition, url) as found:
        _done(found.choose(agent), f"Your entry is {agent or 'your newest upload'}.", as_json)


@app.command(rich_help_panel=ORGANISERS)
def change(
    competition: Reference,
    phase: PhaseName,
    opens: Annotated[str | None, typer.Option(help=TIME_HELP)] = None,
    closes: Annotated[str | None, typer.Option(help="Likewise.")] = None,
    per_day: Annotated[int | None, typer.Option(min=0, help="Uploads; 0 for no limit.")] = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Change a phase for every team."""
    limit = {} if per_day is None else {"per_day": per_day or None}
    with _opened(competition, url) as found:
        found.change_phase(phase, opens=opens, closes=closes, **limit)
        _show(found, as_json)


@app.command(rich_help_panel=ORGANISERS)
def close(
    competition: Reference, phase: PhaseName, url: ServerUrl = None, as_json: AsJson = False
) -> None:
    """Close a phase now. Its entries freeze, and its final is played."""
    with _opened(competition, url) as found:
        _done(found.close(phase), f"{phase} is closed.", as_json)


@app.command(rich_help_panel=ORGANISERS)
def extend(
    competition: Reference,
    phase: PhaseName,
    team: Annotated[str, typer.Argument(help="Its name, or a member's.")],
    closes: Annotated[str, typer.Option(help=TIME_HELP)],
    reason: Reason = "",
    replay: Annotated[
        bool, typer.Option("--replay", help="Needed once the final has begun.")
    ] = False,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Give one team a later deadline. The final waits for it."""
    with _opened(competition, url) as found:
        extended = found.extend(phase, team, closes, reason=reason, replay=replay)
    _done(extended, f"{extended['name']} has until {closes}.", as_json)


@app.command(rich_help_panel=ORGANISERS)
def disqualify(
    competition: Reference,
    team: TeamName,
    reason: Reason,
    undo: Annotated[bool, typer.Option("--undo", help="Reinstate it.")] = False,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Strike a team from every phase's standings."""
    with _opened(competition, url) as found:
        ruled = (found.reinstate if undo else found.disqualify)(team, reason)
    _done(ruled, f"{team} is {'reinstated' if undo else 'disqualified'}.", as_json)


@app.command(rich_help_panel=ORGANISERS)
def replay(
    competition: Reference,
    phase: PhaseName,
    reason: Reason,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Play a phase's final again, with the same entries."""
    with _opened(competition, url) as found:
        _done(found.replay(phase, reason), f"The final of {phase} will be replayed.", as_json)


@app.command(rich_help_panel=ORGANISERS)
def publish(
    competition: Reference, phase: PhaseName, url: ServerUrl = None, as_json: AsJson = False
) -> None:
    """Show a hidden phase to everybody, for good."""
    with _opened(competition, url) as found:
        _done(found.publish(phase), f"{phase} is published at {found.page}", as_json)


@app.command(rich_help_panel=ORGANISERS)
def record(competition: Reference, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """List what its organisers did, newest first."""
    with _opened(competition, url) as found:
        actions = found.record()
    rows = [
        [_clock(found, a["created_at"]), f"{a['actor']} {a['action']} {a['subject']}", a["detail"]]
        for a in actions
    ]
    _list(actions, ["When", "What", "Detail"], rows, as_json, "Nothing is on record.")


@app.command(rich_help_panel=ORGANISERS)
def duplicates(competition: Reference, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """List the files that more than one team has uploaded."""
    with _opened(competition, url) as found:
        files = found.duplicates()
    rows = [
        [each["sha256"][:12], copy["team"], copy["file"], _clock(found, copy["created_at"])]
        for each in files
        for copy in each["copies"]
    ]
    _list(files, ["Content", "Team", "File", "Uploaded"], rows, as_json, "No teams share a file.")


@contextmanager
def _opened(reference: str, url: str | None) -> "Iterator[Competition]":
    from arena.client import Competition

    with connect(url) as client:
        yield Competition.find(client, reference)


def _done(document: object, message: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(document, indent=2))
    else:
        say(message)


def _list(
    items: list[Any], headings: list[str], rows: list[list[str]], as_json: bool, empty: str
) -> None:
    if items and not as_json:
        print_table(headings, rows, left=len(headings))
    else:
        _done({"items": items, "next": None}, empty, as_json)


def _clock(competition: "Competition", moment: str) -> str:
    local = datetime.fromisoformat(moment).astimezone(ZoneInfo(competition.document["timezone"]))
    return f"{local:%Y-%m-%d %H:%M %Z}"


def _show(competition: "Competition", as_json: bool) -> None:
    document = competition.refresh()
    _done(document, f"{competition.name}: {competition.page}", as_json)
    if as_json:
        return
    phases = [
        [
            *(each["name"], each["status"] + ", hidden" * each["hidden"]),
            *(_clock(competition, each[field]) for field in ("opens", "closes")),
        ]
        for each in document["phases"]
    ]
    print_table(["Phase", "Status", "Opens", "Closes"], phases, left=4)
    if teams := [[each["name"], ", ".join(each["members"])] for each in document["teams"]]:
        print_table(["Team", "Members"], teams, left=2)
