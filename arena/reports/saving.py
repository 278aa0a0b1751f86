"""Saves a document as a table or a figure for a paper, as the file's suffix says."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

from arena.errors import BadInput
from arena.reports.document import Column, Document
from arena.reports.exports import csv_table, latex_table, markdown_table

FIGURES = ("svg", "png", "pdf")
SUFFIXES = ("csv", "json", "md", "tex", *FIGURES)


class Exportable(Document):
    @abstractmethod
    def table(self) -> tuple[list[Column], list[str]]:
        """With the notes that go under it."""

    @abstractmethod
    def draw(self, image_format: str) -> bytes: ...

    def export(self, suffix: str) -> bytes:
        """`suffix` is one of `SUFFIXES`, with or without its dot."""
        match kind := _kind(suffix):
            case "csv":
                return csv_table(self.to_records(), ()).encode()
            case "json":
                return self.model_dump_json().encode() + b"\n"
            case "md" | "tex":
                return (markdown_table if kind == "md" else latex_table)(*self.table()).encode()
        return self.draw(kind)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a table (.csv, .json, .md, .tex) or a figure (.svg, .png, .pdf)."""
        check_paths([path := Path(path).expanduser()])
        try:
            path.write_bytes(self.export(path.suffix))
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def _kind(suffix: str) -> str:
    if (kind := suffix.lower().removeprefix(".")) not in SUFFIXES:
        choices = ", ".join(f".{each}" for each in SUFFIXES)
        raise BadInput(f"This cannot be exported as {suffix!r}. Use one of {choices}.")
    return kind


def check_paths(paths: Sequence[Path]) -> None:
    """Call this before the work, so that a slip in a path does not waste it."""
    for path in paths:
        _kind(path.suffix or "no suffix")
        if not path.parent.is_dir():
            raise BadInput(f"There is no folder {path.parent} for {path.name}. Create it first.")
