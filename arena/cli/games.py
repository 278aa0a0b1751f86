from arena.cli.arguments import AsJson
from arena.cli.terminal import print_json, print_table, say


def games(as_json: AsJson = False) -> None:
    """List the games, with their views and house agents, and say which are ready."""
    from arena.games.descriptions import list_games
    from arena.reports.document import Verbatim

    listing = list_games()
    if as_json:
        print_json(listing)
        return
    rows = []
    for game in listing.games:
        shapes = {view: "×".join(map(str, shape)) for view, shape in game.shapes.items()}
        views = [f"{view} {shapes.get(view, '')}".strip() for view in game.views]
        parameters = [f"  {name}={str(value).lower()}" for name, value in game.parameters.items()]
        rows.append(
            [
                Verbatim("\n".join([game.id, *parameters])),
                "yes" if game.ready else "no",
                game.kind.replace("_", " "),
                str(game.seats),
                Verbatim("\n".join(views)),
                Verbatim("\n".join(game.house_agents)),
            ]
        )
    print_table(["Game", "Ready", "Kind", "Seats", "Views", "House agents"], rows, left=6)
    for game in listing.games:
        if game.missing:
            say(game.missing.explain(game.id))
