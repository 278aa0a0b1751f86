"""Adding an agent: an upload, an LLM or a remote agent."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import Field

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.forms import AgentForm, parse_json_options
from arena.api.pages.choices import choices_for
from arena.api.pages.rendering import redirect, render
from arena.errors import BadInput
from arena.services.agents.options import try_endpoint

router = APIRouter()

Kind = Literal["file", "llm", "remote"]


class SubmissionForm(AgentForm):
    """The API's form, with the commonest options as fields of their own."""

    kind: Kind = "file"
    address: str = Field("", max_length=1900)
    mode: str = ""
    api: str = ""
    base_url: str = ""
    api_key: str = Field("", repr=False)
    system: str = ""
    budget_calls: str = ""
    input_price: str = ""
    output_price: str = ""

    def named_options(self) -> dict[str, Any]:
        own = SubmissionForm.model_fields.keys() - AgentForm.model_fields.keys()
        given = {name: getattr(self, name).strip() for name in sorted(own - {"kind", "address"})}
        return {name: value for name, value in given.items() if value}

    def endpoint(self) -> str:
        if not self.address.strip():
            raise BadInput("Name the model, or give the remote agent's URL.")
        return f"{self.kind}:{self.address.strip()}"


@router.get("/agents/new")
def submission_form(
    request: Request,
    site: CurrentSite,
    viewer: CurrentViewer,
    kind: Kind = "file",
    game: str = "",
    name: str = "",
) -> Response:
    choices = choices_for(site, viewer, game)
    return render(request, "agents/new.html", kind=kind, choices=choices, name=name)


@router.post("/agents/new")
def submit(
    form: Annotated[SubmissionForm, Form()], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    if form.kind != "file":
        form.source = form.endpoint()
    elif not any(file.filename for file in form.file):
        raise BadInput("No file was chosen. Drop a checkpoint on the form, or browse for one.")
    return redirect("agents", form.submit(site, viewer, form.named_options()).id)


@router.post("/agents/connection-test")
def test_connection(
    request: Request,
    form: Annotated[SubmissionForm, Form()],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    options = parse_json_options(form.options) | form.named_options()
    message = try_endpoint(site, form.endpoint(), options, viewer)
    return render(request, "message.html", title="It works", detail=message)
