"""A residual network in ONNX on one core, alone and under search, beside its bare forward pass."""

import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import pgx_peers
from benchmarks.common import compare, in_turn, play_rate, use_one_core
from benchmarks.networks import PLANES, ResNet, save
from benchmarks.serving import GAME, serving

OPTIONS = {"planes": "mine,theirs", "rows": "top", "output": "logits"}
SIMULATIONS, EXPLORATION = 50, 1.25
SEARCH = {"search": "puct", "simulations": SIMULATIONS, "value_side": "mover", "mode": "sample"}
SECONDS = 2.0


def open_session(path: Path) -> Any:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, settings)


def forward_passes(session: Any, batch: int) -> float:
    boards = (np.random.default_rng(0).random((batch, *PLANES)) < 0.15).astype(np.float32)
    rows, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        rows += len(session.run(None, {"observation": boards})[0])
    return rows / (time.perf_counter() - started)


@dataclass
class Node:
    prior: float
    visits: int = 0
    total: float = 0.0
    """For the player who moved into it."""
    children: dict[int, "Node"] = field(default_factory=dict)

    def score(self, reach: float) -> float:
        return self.total / max(self.visits, 1) + reach * self.prior / (1 + self.visits)


def one_leaf_at_a_time(session: Any) -> float:
    """The loop of AlphaZero's tutorials, on OpenSpiel's rules. In moves a second."""
    game, random = import_module("pyspiel").load_game(GAME), np.random.default_rng(0)

    def simulate(node: Node, state: Any) -> float:
        if state.is_terminal():
            value = abs(state.returns()[0])
        elif node.children:
            reach = EXPLORATION * math.sqrt(node.visits)
            action = max(node.children, key=lambda each: node.children[each].score(reach))
            state.apply_action(action)
            value = -simulate(node.children[action], state)
        else:
            planes = np.array(state.observation_tensor(), np.float32).reshape(1, 3, 6, 7)[:, :2]
            logits, worth = session.run(None, {"observation": planes})
            weights = np.exp(logits[0, legal := state.legal_actions()])
            node.children = dict(
                zip(legal, map(Node, (weights / weights.sum()).tolist()), strict=True)
            )
            value = -worth.item()
        node.visits, node.total = node.visits + 1, node.total + value
        return float(value)

    moves, state, started = 0, game.new_initial_state(), time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        root = Node(1.0)
        for _ in range(SIMULATIONS + 1):
            simulate(root, state.clone())
        shares = [child.visits / SIMULATIONS for child in root.children.values()]
        state.apply_action(random.choice(list(root.children), p=shares))
        moves, state = moves + 1, game.new_initial_state() if state.is_terminal() else state
    return moves / (time.perf_counter() - started)


def in_jax(network: ResNet) -> Callable[[Any], tuple[Any, Any]]:
    """The same convolutions. Their batch norms are left out, as they could be folded in."""
    jax = import_module("jax")
    weights = [each.numpy() for each in network.parameters() if each.ndim > 1]
    first, *tower, policy_planes, policy, value_planes, value = weights

    def convolve(planes: Any, weight: Any) -> Any:
        order = ("NHWC", "HWIO", "NHWC")
        kernel = weight.transpose(2, 3, 1, 0)
        return jax.lax.conv_general_dilated(planes, kernel, (1, 1), "SAME", None, None, order)

    def forward(planes: Any) -> tuple[Any, Any]:
        relu = jax.nn.relu
        planes = relu(convolve(planes, first))
        for inner, outer in zip(tower[::2], tower[1::2], strict=True):
            planes = relu(planes + convolve(relu(convolve(planes, inner)), outer))
        heads = [relu(convolve(planes, each)) for each in (policy_planes, value_planes)]
        flat = [each.reshape(len(planes), -1) for each in heads]
        return flat[0] @ policy.T, jax.numpy.tanh(flat[1] @ value[0])

    return forward


def rate_with(path: Path, options: dict[str, Any], episodes: int) -> float:
    agent = ",".join([str(path), *(f"{name}={value}" for name, value in options.items())])
    return play_rate(GAME, [f"{agent},device=cpu"], episodes)


def main() -> None:
    use_one_core()
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder), 1) as arena:
        path = save(network := ResNet(2, 32), Path(folder, "network.onnx"))
        session = open_session(path)
        passes = [partial(forward_passes, session, batch) for batch in (8, 32, 128, 512)]
        bare = max(passes, key=lambda measure: measure())
        uploaded = arena.upload([path], OPTIONS | {"device": "cpu"})
        arena.match_rate(uploaded, 100)
        peers = []
        if pgx_peers.installed("pgx", "mctx"):
            choose = pgx_peers.searching(GAME, in_jax(network), SIMULATIONS)
            peers.append(pgx_peers.fastest(GAME, [choose], batches=(8, 32, 128)))
        alone, served, searched, passed, loop, *mctx = in_turn(
            partial(rate_with, path, OPTIONS, 4000),
            partial(arena.match_rate, uploaded, 8000),
            partial(rate_with, path, OPTIONS | SEARCH, 160),
            bare,
            partial(one_leaf_at_a_time, session),
            *peers,
        )
    compare("Played, beside its bare forward pass", alone, passed, 0.9)
    compare("Through a server, beside that", served, passed, 0.9)
    passes_a_move = SIMULATIONS + 1
    compare("Under search, beside that", searched, [n / passes_a_move for n in passed], 0.7)
    compare("Under search, beside one leaf at a time", searched, loop, 10)
    for rates in mctx:
        compare("Under search, beside mctx on Pgx", searched, rates, 1)


if __name__ == "__main__":
    main()
