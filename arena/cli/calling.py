"""What the commands that call a server share."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pydantic import BaseModel

    from arena.client import Client

# A person at a terminal would rather hear at once that nothing is listening.
RETRIES = 2

ServerUrl = Annotated[
    str | None,
    typer.Option(
        "--url",
        metavar="URL",
        help="By default ARENA_URL, or http://127.0.0.1:8000. The token is ARENA_TOKEN.",
    ),
]


def connect(url: str | None) -> "Client":
    from arena.client import Client

    return Client(url, retries=RETRIES)


def print_list(documents: "Iterable[BaseModel]") -> None:
    """As the API's lists are, with everything on one page."""
    items = [each.model_dump(mode="json") for each in documents]
    print(json.dumps({"items": items, "next": None}, indent=2))
