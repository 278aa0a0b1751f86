from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.local.starter_kit.files import folder_name, kit_zip
from arena.reports.leaderboard import MEDIA_TYPES
from arena.services.audit import ActionDocument
from arena.services.competitions import organise, read, standings, terms
from arena.services.competitions.organise import Extension, Ruling
from arena.services.competitions.read import (
    CompetitionDocument,
    CompetitionSummary,
    Duplicate,
    TeamDocument,
)
from arena.services.competitions.standings import PhaseStandings
from arena.services.competitions.terms import CompetitionChange, CompetitionRequest, PhaseChange
from arena.services.paging import Page, Paging
from arena.services.teams import members
from arena.services.teams.members import EntryChoice, MemberRequest, TeamRequest

router = APIRouter(tags=["competitions"])

ONE = "/competitions/{competition_id}"
PHASE, TEAM = f"{ONE}/phases/{{phase}}", f"{ONE}/teams/{{team}}"


@router.post("/competitions", status_code=202)
def create_competition(
    body: CompetitionRequest, site: CurrentSite, viewer: CurrentViewer
) -> CompetitionDocument:
    """Members enter it with `competition` in `POST /agents`."""
    with site.database.writing() as db:
        return read.get_competition(db, terms.create_competition(db, site, body, viewer).id, viewer)


@router.get("/competitions")
def list_competitions(
    paging: Annotated[Paging, Query()], site: CurrentSite, viewer: CurrentViewer
) -> Page[CompetitionSummary]:
    with site.database.reading() as db:
        return read.list_competitions(db, paging, viewer)


@router.get(ONE)
def get_competition(
    competition_id: str, site: CurrentSite, viewer: CurrentViewer
) -> CompetitionDocument:
    """With its teams; and your own team's uploads, entries and deadlines."""
    with site.database.reading() as db:
        return read.get_competition(db, competition_id, viewer)


@router.patch(ONE)
def patch_competition(
    competition_id: str, body: CompetitionChange, site: CurrentSite, viewer: CurrentViewer
) -> CompetitionDocument:
    with site.database.writing() as db:
        terms.change_competition(db, competition_id, body, viewer)
        return read.get_competition(db, competition_id, viewer)


@router.delete(ONE, status_code=204)
def delete_competition(competition_id: str, site: CurrentSite, viewer: CurrentViewer) -> None:
    """Only while it has no uploads."""
    with site.database.writing() as db:
        terms.delete_competition(db, competition_id, viewer)


@router.get(f"{ONE}/standings", response_model=PhaseStandings)
def export_phase_standings(
    competition_id: str,
    site: CurrentSite,
    viewer: CurrentViewer,
    phase: str | None = None,
    format: Literal["json", "csv"] = "json",
) -> PhaseStandings | Response:
    """Each team's place, members, points and faults; by default, in the latest phase played."""
    with site.database.reading() as db:
        found = standings.get_standings(db, competition_id, phase, viewer)
    if format == "json":
        return found
    return Response(
        found.to_csv(),
        media_type=MEDIA_TYPES["csv"],
        headers={"Content-Disposition": 'attachment; filename="standings.csv"'},
    )


@router.get(
    f"{ONE}/starter-kit",
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}},
)
def get_competitions_kit(
    competition_id: str, site: CurrentSite, game: str | None = None
) -> Response:
    """A game's starter kit, whose check has the competition's packages and time bank."""
    with site.database.reading() as db:
        found, files = read.starter_kit(db, site, competition_id, game)
    headers = {"Content-Disposition": f'attachment; filename="{folder_name(found.name)}.zip"'}
    return Response(kit_zip(found.name, files), media_type="application/zip", headers=headers)


@router.get(f"{ONE}/record")
def get_record(
    competition_id: str,
    paging: Annotated[Paging, Query()],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Page[ActionDocument]:
    """What its organisers did, newest first."""
    with site.database.reading() as db:
        return read.get_record(db, competition_id, paging, viewer)


@router.get(f"{ONE}/duplicates")
def list_duplicates(
    competition_id: str, site: CurrentSite, viewer: CurrentViewer
) -> Page[Duplicate]:
    """Files that more than one team has uploaded."""
    with site.database.reading() as db:
        return Page(items=read.find_duplicates(db, competition_id, viewer))


@router.patch(PHASE)
def patch_phase(
    competition_id: str, phase: str, body: PhaseChange, site: CurrentSite, viewer: CurrentViewer
) -> CompetitionDocument:
    """Move its times or change its daily limit for every team, until its entries are frozen."""
    with site.database.writing() as db:
        terms.change_phase(db, competition_id, phase, body, viewer)
        return read.get_competition(db, competition_id, viewer)


@router.post(f"{PHASE}/close")
def close_phase(
    competition_id: str, phase: str, site: CurrentSite, viewer: CurrentViewer
) -> CompetitionDocument:
    """Close it now, rather than at its time."""
    with site.database.writing() as db:
        terms.close_phase(db, competition_id, phase, viewer)
        return read.get_competition(db, competition_id, viewer)


@router.post(f"{PHASE}/extensions")
def extend_deadline(
    competition_id: str, phase: str, body: Extension, site: CurrentSite, viewer: CurrentViewer
) -> TeamDocument:
    """Give one team a later deadline. The final waits for it."""
    with site.database.writing() as db:
        team = organise.extend(db, site, competition_id, phase, body, viewer)
        return read.get_team(db, competition_id, team.id, viewer)


@router.post(f"{PHASE}/replay", status_code=202)
def replay_final(
    competition_id: str, phase: str, body: Ruling, site: CurrentSite, viewer: CurrentViewer
) -> CompetitionDocument:
    """Play its final again, with the same entries."""
    with site.database.writing() as db:
        organise.replay_final(db, competition_id, phase, body, viewer)
        return read.get_competition(db, competition_id, viewer)


@router.post(f"{PHASE}/publish")
def publish_phase(
    competition_id: str, phase: str, site: CurrentSite, viewer: CurrentViewer
) -> CompetitionDocument:
    """Show a hidden phase to everybody, for good."""
    with site.database.writing() as db:
        organise.publish_phase(db, competition_id, phase, viewer)
        return read.get_competition(db, competition_id, viewer)


@router.post(f"{ONE}/teams", status_code=202)
def create_team(
    competition_id: str, body: TeamRequest, site: CurrentSite, viewer: CurrentViewer
) -> TeamDocument:
    """With you as its first member. Whoever uploads without a team gets one in their own name."""
    with site.database.writing() as db:
        team = members.create_team(db, site, competition_id, body, viewer)
        return read.get_team(db, competition_id, team.id, viewer)


@router.post(f"{TEAM}/invitations")
def invite_to_team(
    competition_id: str, team: str, body: MemberRequest, site: CurrentSite, viewer: CurrentViewer
) -> TeamDocument:
    """A team is given by its id or its name."""
    with site.database.writing() as db:
        members.invite(db, competition_id, team, body, viewer)
        return read.get_team(db, competition_id, team, viewer)


@router.post(f"{TEAM}/join")
def join_team(
    competition_id: str, team: str, site: CurrentSite, viewer: CurrentViewer
) -> TeamDocument:
    """Accept its invitation."""
    with site.database.writing() as db:
        members.join_team(db, competition_id, team, viewer)
        return read.get_team(db, competition_id, team, viewer)


@router.post(f"{TEAM}/remove", status_code=204)
def remove_from_team(
    competition_id: str, team: str, body: MemberRequest, site: CurrentSite, viewer: CurrentViewer
) -> None:
    """Leave it, or decline or withdraw an invitation. An administrator may remove any member."""
    with site.database.writing() as db:
        members.remove_member(db, competition_id, team, body, viewer)


@router.post(f"{TEAM}/entry")
def choose_entry(
    competition_id: str, team: str, body: EntryChoice, site: CurrentSite, viewer: CurrentViewer
) -> TeamDocument:
    """Choose the upload that plays for it, in place of the newest."""
    with site.database.writing() as db:
        members.choose_entry(db, competition_id, team, body, viewer)
        return read.get_team(db, competition_id, team, viewer)


@router.post(f"{TEAM}/disqualify")
def disqualify_team(
    competition_id: str, team: str, body: Ruling, site: CurrentSite, viewer: CurrentViewer
) -> TeamDocument:
    """Strike it from every phase's standings."""
    with site.database.writing() as db:
        organise.disqualify(db, competition_id, team, body, viewer)
        return read.get_team(db, competition_id, team, viewer)


@router.post(f"{TEAM}/reinstate")
def reinstate_team(
    competition_id: str, team: str, body: Ruling, site: CurrentSite, viewer: CurrentViewer
) -> TeamDocument:
    with site.database.writing() as db:
        organise.reinstate(db, competition_id, team, body, viewer)
        return read.get_team(db, competition_id, team, viewer)
