"""What `arena site` and `arena dataset` wrote."""

from typing import Any, Literal

from arena.reports.document import Document, Section


class Site(Document):
    """The document that `arena site --json` prints."""

    path: str = ""
    matches: int = 0
    replays: int = 0
    left_out: int = 0
    """The replays that the limits on a site's size had no room for."""
    files: int = 0
    bytes: int = 0
    private_prompts: bool

    def sections(self) -> list[Section]:
        return [
            f"{self.path} has {self.matches:,} matches and {self.replays:,} replays, in "
            f"{self.files:,} files of {self.bytes / 1e6:,.1f} MB. It starts at index.html."
        ]

    def warnings(self) -> list[str]:
        full = f"The limits on its size had no room for {self.left_out:,} more replays."
        private = "It holds the prompts and replies of the LLMs that you manage."
        return [full] * bool(self.left_out) + [private] * self.private_prompts

    def to_records(self) -> list[dict[str, Any]]:
        return [self.model_dump()]


class Dataset(Document):
    """The document that `arena dataset --json` prints."""

    path: str
    format: Literal["chat", "parquet", "minari"]
    episodes: int
    """As they were played. Minari has an episode for each of their seats."""
    rows: int
    """Replies in a chat file, and otherwise moves."""
    view: str | None = None

    def sections(self) -> list[Section]:
        rows = f"moves in the view {self.view}" if self.view else "replies"
        return [f"{self.path} has {self.rows:,} {rows}, from {self.episodes:,} episodes."]

    def to_records(self) -> list[dict[str, Any]]:
        return [self.model_dump()]
