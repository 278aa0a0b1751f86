from arena.cli.arguments import GameName
from arena.cli.calling import ServerUrl, connect
from arena.cli.terminal import say


def add_game(game: GameName, url: ServerUrl = None) -> None:
    """Open a ladder for a variant, or for a library's game or your own, in a running arena."""
    with connect(url) as client:
        say(f"{client.add_game(game)} is open for agents.")
