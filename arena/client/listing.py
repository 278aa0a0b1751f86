"""Walks through one of the API's lists."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from arena.client.client import Client


def listed(client: Client, route: str, **query: object) -> Iterator[Any]:
    """Its items, with each page fetched only once it is reached."""
    while True:
        page = client.request("GET", f"{route}?{urlencode(query, doseq=True)}")
        yield from page["items"]
        if page["next"] is None:
            return
        query["cursor"] = page["next"]
