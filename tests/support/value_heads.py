"""Reads a network as search would, in a game that cannot be searched."""

from arena.agents.checkpoints.agent import NetworkAgent
from arena.agents.checkpoints.formats import find_model, read_checkpoint
from arena.agents.checkpoints.models import RebuiltModel
from arena.agents.checkpoints.options import CheckpointOptions
from tests.support.file_agents import asked


def outputs_for_search(path, game, observations, **options):
    """The value is the last of each row."""
    found, options = find_model(path, None, isolated=False), {"search": "puct", **options}
    checkpoint = read_checkpoint(found, game.name, game.roles, CheckpointOptions(**options))
    return NetworkAgent(RebuiltModel(checkpoint), game).outputs(asked(observations))
