from arena.cli.arguments import AsJson, ExportPaths, GameName
from arena.cli.calling import ServerUrl, connect
from arena.cli.terminal import show_leaderboard


def leaderboard(
    game: GameName, export: ExportPaths = None, url: ServerUrl = None, as_json: AsJson = False
) -> None:
    """Print a game's leaderboard from a running arena."""

    with connect(url) as client:
        board = client.leaderboard(game)
    show_leaderboard(board, as_json, export)
