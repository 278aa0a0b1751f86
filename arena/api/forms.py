"""The multipart forms that a route and a page both take."""

import json
from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, Field

from arena.agents.limits import current_limits, parse_json
from arena.errors import BadInput, UnreadableAgent
from arena.reports.leaderboard import Leaderboard
from arena.result_files.options import RateOptions
from arena.services.access import Viewer
from arena.services.agents.change import ON_REQUEST
from arena.services.agents.read import AgentDocument, describe_agent
from arena.services.agents.submit import Submission, store_files, submit_agent
from arena.services.result_files import rate_upload
from arena.services.site import Site

LONGEST_OPTIONS = 200_000

# A browser sends a field that was left empty as an empty string.
Blank = BeforeValidator(lambda value: value or None)
NoBlanks = BeforeValidator(lambda values: [value for value in values if value])
# A page takes several labels in one box, one to a line.
Lines = BeforeValidator(
    lambda values: [line for value in values for line in str(value).splitlines() if line.strip()]
)


class AgentForm(BaseModel):
    name: str = Field("", description="By default, the file's stem or the model's name.")
    game: list[str] = Field([], max_length=100)
    file: Annotated[list[UploadFile], NoBlanks] = []
    source: str = Field(
        "", max_length=2000, description="llm:MODEL, remote:URL, or team:A+B+C of the files."
    )
    options: str = Field("", description="A JSON object; an LLM's key is `api_key`.")
    description: str = ""
    group: str = Field("", description="Such as its method. It is the option `group`.")
    on_request: bool = Field(False, description=ON_REQUEST)
    competition: str = Field("", description="An id. It is then your team's, in all its games.")
    opponent_in: str = Field("", description="For an organiser: the phase that it opposes in.")

    def submit(
        self, site: Site, viewer: Viewer, extra: dict[str, Any] | None = None
    ) -> AgentDocument:
        viewer.require_member("submit an agent")
        options = {**parse_json_options(self.options), **(extra or {})}
        options |= {"group": self.group} if self.group else {}
        uploads = [(f.filename, f.file) for f in self.file if f.filename]
        submission = Submission(
            self.name,
            self.game,
            source=self.source,
            options=options,
            description=self.description,
            on_request=self.on_request,
            competition=self.competition or None,
            opponent_in=self.opponent_in or None,
        )
        submission = store_files(site, submission, uploads, viewer)
        with site.database.writing() as db:
            return describe_agent(db, submit_agent(db, site, submission, viewer), viewer)


def parse_json_options(text: str) -> dict[str, Any]:
    if len(text) > LONGEST_OPTIONS:
        raise BadInput(f"The options are at most {LONGEST_OPTIONS:,} characters. Shorten them.")
    try:
        options = parse_json((text.strip() or "{}").encode())
        json.dumps(options, allow_nan=False, ensure_ascii=False).encode()
    except UnreadableAgent:
        limit = current_limits().cite("max_json_depth")
        raise BadInput(f"The options are nested deeper than {limit}. Flatten them.") from None
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise BadInput('The options are not a JSON object. Write them like {"mode": "greedy"}.')
    return options


class ResultsForm(BaseModel):
    file: UploadFile
    kind: Literal["games", "payoffs", "tasks"] = "games"
    first: Annotated[str | None, Blank] = Field(None, description="These five name columns.")
    second: Annotated[str | None, Blank] = None
    winner: Annotated[str | None, Blank] = None
    first_score: Annotated[str | None, Blank] = None
    second_score: Annotated[str | None, Blank] = None
    draw: Annotated[list[str], Lines] = Field([], description="Further labels for a draw.")
    skip: Annotated[list[str], Lines] = Field([], description="Results whose rows are left out.")
    win_labels: Annotated[str | None, Blank] = Field(
        None, description="The labels for a win by each agent, such as `H,A`; or `names`."
    )
    encoding: Annotated[str | None, Blank] = Field(None, max_length=40)
    decimal: Annotated[Literal[".", ","] | None, Blank] = None

    def rate(self, site: Site, viewer: Viewer) -> Leaderboard:
        given = {name: value for name, value in self if name not in ("file", "draw", "skip")}
        options = RateOptions(**given, draw_labels=tuple(self.draw), skip_labels=tuple(self.skip))
        return rate_upload(site, self.file.file, self.file.filename or "results", options, viewer)
