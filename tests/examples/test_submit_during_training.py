import socket

import pytest

from arena.client import Client
from tests.support.serving import serving

pytestmark = pytest.mark.slow


@pytest.fixture
def database_url():
    """The example does not depend on the database."""


def train(client, steps, after_submitting=lambda callback: None):
    from sb3_contrib import MaskablePPO

    from arena import environment
    from examples.submit_during_training import SubmitToArena

    class Watched(SubmitToArena):
        def _submit(self):
            super()._submit()
            after_submitting(self)

    model = MaskablePPO(
        "MlpPolicy", environment("kuhn_poker", opponents="random"), n_steps=64, seed=0
    )
    model.learn(steps, callback=(callback := Watched(client, "kuhn_poker", "ppo", every=128)))
    return callback


def test_each_submission_is_a_version_and_its_rating_is_logged(arena, monkeypatch):
    def play(callback):
        entry = callback.client.wait(callback.submitted[-1])
        if entry.version == 1:
            callback.client.wait(callback.client.start_match("kuhn_poker", entry, "random"))
            measure = arena.get("/leaderboards/kuhn_poker")["ranked_by"]
            ratings.append(arena.board("kuhn_poker")["ppo"][measure])

    ratings = []
    with serving(arena, monkeypatch), Client() as client:
        callback = train(client, 256, play)
    assert [(each.version, each.description) for each in callback.submitted] == [
        (1, "After 128 steps."),
        (2, "After 256 steps."),
    ]
    assert ratings[0] is not None
    assert callback.logger.name_to_value["arena/rating"] == ratings[0]


def test_training_outlives_an_arena_that_is_away(capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with Client(f"http://127.0.0.1:{deaf.getsockname()[1]}", retries=0) as client:
            callback = train(client, 192)
    assert (callback.model.num_timesteps, callback.submitted) == (192, [])
    assert capsys.readouterr().err.count("Not submitted") == 2
