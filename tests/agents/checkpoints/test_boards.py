"""Boards as planes, against encodings that are written out by hand."""

from itertools import product

import numpy as np
import pyspiel
import pytest
import torch
from torch import nn

from arena.agents.checkpoints.boards import PLANES, could_be_position
from arena.errors import BadInput
from arena.games.registry import load_game
from arena.local.check import check_agent
from arena.local.walk import Walk
from tests.support.checkpoints import mlp, sharpen
from tests.support.file_agents import UPLOAD, faults_of, load, play
from tests.support.readings import board_onnx, grid

POSITIONS = {
    "connect_four": [[3, 3, 4, 1], [0, 6, 0, 5, 1]],
    "tic_tac_toe": [[0, 4], [1, 4, 5]],
    "othello": [[19, 18], [19, 18, 17]],
}


def by_hand(name, board, first_moves):
    side = 1 if first_moves else -1
    return {
        "mine": board == 1,
        "theirs": board == -1,
        "empty": board == 0,
        "first": board == side,
        "second": board == -side,
        "turn": 0 * board + first_moves,
        "turn_second": 0 * board + (not first_moves),
        "turn_signed": 0 * board + side,
        "ones": 0 * board + 1,
        "zeros": 0 * board,
        "signed": board,
        "signed_theirs": -board,
        "signed_first": side * board,
        "signed_second": -side * board,
        "marks": (side * board) % 3,
        "marks_mine": board % 3,
    }[name].astype(np.float32)


def outputs_at(agent, game, after):
    walk = Walk(load_game(game), agent)
    walk.follow(after)
    return agent.policy_outputs(walk.decisions())[0]


@pytest.mark.parametrize("game", POSITIONS)
@pytest.mark.parametrize(
    ("rows", "cells", "layout"),
    list(product(["top", "bottom"], ["by_row", "by_column"], ["channels_first", "channels_last"])),
)
def test_every_plane_in_every_orientation(game, rows, cells, layout, tmp_path):
    actions = load_game(game).roles[0].actions.count
    network = mlp(len(PLANES) * grid([], game).size, actions)
    torch.save(network.state_dict(), tmp_path / "model")
    agent = load(
        tmp_path / "model", game, planes=list(PLANES), rows=rows, cells=cells, layout=layout
    )
    for after in POSITIONS[game]:
        board = grid(after, game)[:: 1 if rows == "top" else -1]
        board = board if cells == "by_row" else board.T
        planes = [by_hand(name, board, len(after) % 2 == 0) for name in PLANES]
        given = torch.tensor(np.stack(planes, axis=0 if layout == "channels_first" else -1))
        expected = network(given[None])[0].detach()
        np.testing.assert_allclose(outputs_at(agent, game, after), expected, atol=1e-5)


@pytest.mark.parametrize("game", POSITIONS)
def test_a_library_s_view_is_the_planes_that_it_declares(game, tmp_path):
    role = load_game(game).roles[0]
    for name, view in role.views.items():
        torch.save(mlp(int(np.prod(view.shape)), role.actions.count).state_dict(), tmp_path / "m")
        layout = "channels_last" if view.channel_axis else "channels_first"
        rows = "top" if view.top_first else "bottom"
        as_view = load(tmp_path / "m", game, view=name)
        as_planes = load(tmp_path / "m", game, planes=list(view.planes), rows=rows, layout=layout)
        for after in POSITIONS[game]:
            assert (outputs_at(as_view, game, after) == outputs_at(as_planes, game, after)).all()


@pytest.mark.parametrize("shape", [(6, 7), (1, 6, 7), (6, 7, 1), (42,), (7, 6)])
def test_a_single_plane_fits_with_or_without_its_axis(shape, tmp_path):
    network = mlp(42, 7)
    path = board_onnx(tmp_path / "model.onnx", network, *shape)
    board = grid([3, 3, 4]).astype(np.float32)
    expected = network(torch.tensor(board.T.copy() if shape == (7, 6) else board)[None])[0]
    with load(path, hosting=UPLOAD, planes="signed") as agent:
        found = outputs_at(agent, "connect_four", [3, 3, 4])
        assert "its own stones +1 and the opponent's -1" in agent.profile.read_as
        assert not agent.readings()
    np.testing.assert_allclose(found, expected.detach(), atol=1e-5)


def test_an_othello_network_with_no_pass_passes_when_it_must(tmp_path):
    torch.save(sharpen(nn.Linear(64, 64)).state_dict(), tmp_path / "model")
    agent = load(tmp_path / "model", "othello", planes="signed")
    random, state = np.random.default_rng(0), pyspiel.load_game("othello").new_initial_state()
    while state.legal_actions() != [64]:
        state.apply_action(random.choice(state.legal_actions()))
        if state.is_terminal():
            state = state.get_game().new_initial_state()
    game = load_game("othello")
    assert check_agent(game, agent, "it", after=state.history(), trial=False).probabilities[64] == 1
    assert check_agent(game, agent, "it", trial=False).probabilities[64] == 0
    assert not faults_of(play(agent, "othello", episodes=20))


def test_a_real_position_rules_readings_out():
    board = grid([3, 3, 4])
    planes = np.stack([board == 1, board == -1, board == 0]).astype(float)
    assert could_be_position(planes, ["mine", "theirs", "empty"], falls_to=-1)
    assert not could_be_position(planes, ["mine", "theirs", "empty"], falls_to=0)
    assert not could_be_position(planes, ["mine", "empty", "theirs"], falls_to=-1)
    assert not could_be_position(planes, ["mine", "theirs", "turn"], falls_to=-1)
    assert not could_be_position(board[None], ["marks"], falls_to=-1)


@pytest.mark.parametrize(
    ("game", "options", "words"),
    [
        ("connect_four", {"planes": "mine,yours"}, "The planes are: mine, theirs"),
        ("connect_four", {"planes": "signed"}, "fits if you change or leave out planes"),
        ("connect_four", {"planes": "mine,theirs", "view": "openspiel"}, "either that, or planes"),
        ("hanabi", {"planes": "signed"}, "do not apply to hanabi"),
    ],
)
def test_planes_that_cannot_apply_are_refused(game, options, words, tmp_path):
    torch.save(mlp(84, 7).state_dict(), tmp_path / "model")
    with pytest.raises(BadInput, match=words):
        load(tmp_path / "model", game, **options)
