"""A kit as a folder or a zip. The client needs this, and none of the games."""

import io
import os
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from arena.agents.layout import check_names
from arena.errors import BadInput


class StarterKit(BaseModel):
    """Where a starter kit was written."""

    game: str
    folder: Path
    files: list[str]


def folder_name(game: str) -> str:
    return re.sub(r"\W+", "_", game, flags=re.ASCII).strip("_")[:60] + "_agent"


def kit_zip(game: str, files: Mapping[str, str]) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(f"{folder_name(game)}/{name}", text)
    return data.getvalue()


def read_kit(data: bytes) -> dict[str, str]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name.partition("/")[2]: archive.read(name).decode() for name in archive.namelist()}


def write_kit(
    game: str, files: Mapping[str, str], out: str | os.PathLike[str] | None
) -> StarterKit:
    check_names(list(files))
    folder = Path(folder_name(game) if out is None else out).expanduser()
    try:
        if taken := [name for name in files if os.path.lexists(folder / name)]:
            raise BadInput(f"{folder / taken[0]} exists already. Name another folder with --out.")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"{folder} cannot be written: {error.strerror}. Change --out.") from None
    return StarterKit(game=game, folder=folder, files=list(files))
