"""The games that administrators upload as files. Each is a blob, which its ladder's key names."""

from typing import IO

from arena.errors import NotFound, TooLarge
from arena.games import files
from arena.games.contract import Game
from arena.games.registry import load_file
from arena.services.access import Viewer
from arena.services.entries import open_ladder
from arena.services.games import find_game
from arena.services.site import Site


def add_game_file(site: Site, file: IO[bytes], filename: str | None, viewer: Viewer) -> Game:
    viewer.require_admin("add a game")
    content = file.read(files.MOST_BYTES + 1)
    if len(content) > files.MOST_BYTES:
        raise TooLarge(files.TOO_LARGE)
    game = load_file(content, (filename or "The file")[:100], site.blobs.put)
    with site.database.writing() as db:
        open_ladder(db, game)
    return game


def get_game_file(site: Site, name: str) -> bytes:
    with site.database.reading() as db:
        game = find_game(db, name)
    if not (digest := files.digest_in(game.key)):
        raise NotFound(f"{game.name} was not added as a file. Its page gives its rules.")
    return site.blobs.get(digest)
