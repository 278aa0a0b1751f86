"""The options of a remote agent."""

import httpx2
from pydantic import Field

from arena.agents.base import Mode
from arena.agents.endpoints.options import EndpointOptions, parse_endpoint_options, parse_url
from arena.agents.hosting import Hosting
from arena.agents.spec import AgentSpec
from arena.agents.time_bank import checked_bank
from arena.errors import BadInput


class RemoteOptions(EndpointOptions):
    view: str | None = Field(None, description="By default, the one that its server asks for.")
    mode: Mode = Field("sample", description="How a move is drawn from its probabilities.")
    timeout: float = Field(10, gt=0, le=600, description="Seconds for one whole call.")
    time_bank: float | None = Field(
        None, gt=0, description="Seconds for a seat's episode. Each call then has one decision."
    )
    batch: int = Field(4096, ge=1, le=65_536, description="The most decisions in one call.")
    concurrency: int = Field(1, ge=1, le=256, description="Calls in flight to its server.")
    slow: bool = Field(False, description="Play small shards, and store each move as it comes.")


def remote_url(spec: AgentSpec) -> httpx2.URL:
    url = parse_url(spec.source, example="remote:http://127.0.0.1:9000")
    if url.query:
        raise BadInput(
            "A remote agent's URL is shown as its name, so it takes no query. Put what the "
            "server needs in the path, and a secret in key_env or api_key."
        )
    return url


def validate_remote(spec: AgentSpec, hosting: Hosting) -> RemoteOptions:
    """Raise `BadInput` for whatever is wrong that shows without connecting."""
    subject = str(remote_url(spec))
    options = parse_endpoint_options(RemoteOptions, spec.options, hosting, subject=subject)
    checked_bank(options.time_bank, subject, limited=hosting.isolated)
    return options
