"""Agents for OpenSpiel's catch, in which a paddle must get under a falling ball."""

CATCH = "openspiel:catch"
STAYER = "def act(observation, legal_actions):\n    return 1\n"
CATCHER = """\
def act(observation, legal_actions):
    ball, paddle = observation[:-1].sum(axis=0).argmax(), observation[-1].argmax()
    return 1 + int(ball > paddle) - int(ball < paddle)
"""


def write_agents(folder):
    """Two alike that catch only the middle one of the five columns, and one that catches all."""
    sources = {"stayer": STAYER, "twin": STAYER + "# A copy.\n", "catcher": CATCHER}
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
    return [folder / f"{name}.py" for name in sources]
