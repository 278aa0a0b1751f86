from arena.cli.arguments import AsJson
from arena.cli.terminal import print_json, print_table


def games(as_json: AsJson = False) -> None:
    """List the games, with their views and house agents."""
    from arena.games.descriptions import catalog
    from arena.reports.document import Verbatim

    listing = catalog()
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
                game.kind.replace("_", " "),
                str(game.seats),
                Verbatim("\n".join(views)),
                Verbatim("\n".join(game.house_agents)),
            ]
        )
    print_table(["Game", "Kind", "Seats", "Views", "House agents"], rows, left=5)
