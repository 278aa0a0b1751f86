"""One small agent of each kind, for the arena that a release keeps. See `releases.py`."""

import threading
from contextlib import contextmanager
from typing import get_args

import numpy as np
import torch

from arena.agents.checkpoints.layers import Builder
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint, Feed, ModelSpec, Operation
from arena.agents.checkpoints.rebuilt import to_bytes
from arena.agents.remote.server import AgentServer
from arena.games.registry import load_game
from tests.support.checkpoints import BOARD, connect_four_onnx, export_onnx, mlp
from tests.support.crowded import TABLE
from tests.support.entries import PACKAGE, zipped
from tests.support.studies import PRICES

API_KEY = "sk-kept-with-a-release"
FREE_TEXT_GAME = "textarena:TicTacToe-v0"
ONE_SEAT_GAME = "gymnasium:CartPole-v1"
SCRIPT = "def act(observation, legal_actions):\n    return legal_actions[-1]\n"
WRITER = """\
def act(observation, legal_actions):
    return observation.rpartition("Available Moves: '")[2][:3]
"""
HARNESS = """\
def messages(turn, memory):
    memory["asked"] = memory.get("asked", 0) + 1
    return [{"role": "user", "content": f"Question {memory['asked']}. {turn.prompt}"}]
"""
PROGRAM = {
    "arena.toml": 'command = "sh bot.sh"\nprogram = "exec"\n',
    "bot.sh": """\
        read -r line; echo '{"protocol":1}'
        while read -r line; do echo '{"probabilities":[1,1,1,1,1,1,1]}'; done
    """,
}
NETWORK = """\
from torch import nn

class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Flatten(), nn.Linear(84, 4), nn.Tanh(), nn.Linear(4, 7))
"""


@contextmanager
def remote_agent():
    """Yields the address of one that plays the first legal move."""
    with AgentServer(("127.0.0.1", 0), lambda turns: turns.legal.argmax(axis=1), {}) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


def every_layer():
    """A checkpoint for Connect Four in Arena's own format, with each operation that it has."""
    draws, net = np.random.default_rng(0), Builder()

    def weights(*shape):
        return draws.normal(scale=0.5, size=shape)

    image = net.apply("pad", net.apply("permute", INPUT, sizes=[2, 0, 1]), sizes=[1, 0, 1, 1])
    image = net.convolution(image, weights(2, 2, 3, 3), weights(2), "elu", padding=[1] * 4)
    image = net.scale(image, weights(2), weights(2))
    pools = [net.apply(kind, image, sizes=[4, 4], stride=4) for kind in ("max_pool", "mean_pool")]
    row = net.layer_norm(net.apply("flatten", net.apply("add", *pools)), weights(8), weights(8))
    gru, lstm = (
        net.recurrent(row, kind, weights(size, 8), weights(size), weights(size, 4), weights(size))
        for kind, size in (("gru", 12), ("lstm", 16))
    )
    shares = net.apply("softmax", net.apply("reshape", row, sizes=[2, 4]))
    parts = net.apply("multiply", gru, lstm), net.apply("slice", shares, sizes=[1, 5])
    joined = net.activate(net.apply("concatenate", *parts), "leaky_relu", 0.2)
    built = net.finish(net.linear(joined, 4 * weights(7, 8), weights(7)))
    assert {layer.operation for layer in built.layers} == set(get_args(Operation))
    spec = ModelSpec(
        format="safetensors",
        feed=Feed(view="pettingzoo", shape=list(BOARD)),
        output="logits",
        actions=7,
        mode="sample",
        networks=[built.layers],
    )
    return to_bytes(Checkpoint(spec, built.arrays))


def enter_agents(arena, member, folder, endpoint, remote):
    """By name: the agent's id and its game's key. A bare name passes to the game's next version."""

    def written(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    def saved(name, content):
        torch.save(content, folder / name)
        return folder / name

    def weights(seed):
        return mlp(84, 4, 7, seed=seed).state_dict()

    plain = export_onnx(mlp(84, 4, 7, seed=1), (torch.zeros(1, *BOARD),), folder / "plain.onnx")
    view = {"view": "pettingzoo", "layout": "channels_last"}
    read = {"activation": "tanh", **view}
    planes = {"activation": "tanh", "planes": "theirs,mine", "rows": "bottom"}
    search = {"output": "q_values", "search": "puct", "simulations": 4}
    reach = {"base_url": endpoint.url, "api_key": API_KEY, "retry_seconds": 0, "concurrency": 1}
    team = [mlp(18, 4, 5, seed=seat).state_dict() for seat in range(3)]
    for game in (FREE_TEXT_GAME, ONE_SEAT_GAME):
        arena.post("/games", game=game)
    submitted = [
        member.upload(
            saved("rebuilt.pt", {"model": weights(0), "global_step": 100}), group="ppo", **read
        ),
        member.upload(plain, group="ppo", **view),
        member.upload(connect_four_onnx(folder / "graph.onnx"), **view),
        member.upload(written("layers.safetensors", every_layer())),
        member.upload(saved("planes.pt", weights(2)), **planes),
        member.upload(saved("searcher.pt", weights(3)), **search, **read),
        member.upload(
            saved("own.pt", weights(4)), written("net.py", NETWORK), module="net.py:Net", **view
        ),
        member.upload(
            saved("team.pt", team), game="simple_spread", activation="tanh", action_order="0..4"
        ),
        member.upload(
            saved("pole.pt", mlp(4, 2).state_dict()), game=ONE_SEAT_GAME, output="q_values"
        ),
        member.upload(written("table.json", TABLE), game="kuhn_poker"),
        arena.upload(written("script.py", SCRIPT), time_bank=600),
        arena.upload(written("writer.py", WRITER), game=FREE_TEXT_GAME),
        arena.upload(
            zipped(folder / "mybot.zip", {f"mybot/{n}": text for n, text in PACKAGE.items()})
        ),
        arena.upload(zipped(folder / "program.zip", PROGRAM)),
        member.register("llm:scripted", name="talker", system="Play well.", **reach, **PRICES),
        member.register(
            "llm:scripted", name="harness", game="holdem", harness_code=HARNESS, **reach
        ),
        member.register(f"remote:{remote}", name="far", view="pettingzoo"),
    ]
    agents = [arena.admitted(each) for each in submitted]
    refused = {each["name"]: each["reason"] for each in agents if each["status"] != "active"}
    assert not refused, refused
    return {each["name"]: (each["id"], load_game(each["games"][0]).key) for each in agents}
