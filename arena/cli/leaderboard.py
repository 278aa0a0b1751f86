from arena.cli.arguments import AsJson, ExportPaths, GameName
from arena.cli.calling import ServerUrl, connect
from arena.cli.terminal import print_json


def leaderboard(
    game: GameName, export: ExportPaths = None, url: ServerUrl = None, as_json: AsJson = False
) -> None:
    """Print a game's leaderboard from a running arena."""
    from arena.cli.leaderboard_table import print_leaderboard
    from arena.reports.export_paths import check_export_paths, export_to_paths

    check_export_paths(export or [])
    with connect(url) as client:
        board = client.leaderboard(game)
    (print_json if as_json else print_leaderboard)(board)
    export_to_paths(board, export or [])
