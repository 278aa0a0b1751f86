"""A team is one entrant, with a member for each seat of its side."""

import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch

import arena
from arena.agents.spec import parse_spec
from arena.errors import BadInput, IncompatibleAgent
from arena.games.contract import role_names
from arena.games.registry import load_game
from tests.support.checkpoints import export_onnx, mlp
from tests.support.commands import run
from tests.support.endpoint import Endpoint, first_legal
from tests.support.file_agents import UPLOAD, asked, load, masked_softmax
from tests.support.readings import spread_actor

DOORS = "pettingzoo:tests.support.readings:Doors"
ACTORS = [spread_actor(seat) for seat in range(3)]
OPTIONS = "activation=relu,mode=greedy"


def spread_return(agent):
    return arena.play("simple_spread", agent, episodes=150, seed=0).agents[0].mean_return


@pytest.fixture
def doors(tmp_path):
    for door in (0, 1):
        (tmp_path / f"door_{door}.py").write_text(
            f"def act(observation, legal):\n    return {door}"
        )
    return [tmp_path / f"door_{door}.py" for door in (0, 1)]


@pytest.fixture
def actor_files(tmp_path):
    for seat, actor in enumerate(ACTORS):
        (tmp_path / f"lr+{seat}").mkdir()
        torch.save(actor, tmp_path / f"lr+{seat}" / "actor.pt")
    return [tmp_path / f"lr+{seat}" / "actor.pt" for seat in range(3)]


def test_a_team_plays_alike_however_it_is_given(actor_files, tmp_path):
    expected = spread_return(f"team:{'+'.join(map(str, actor_files))},{OPTIONS}")
    assert expected > -12
    assert spread_return(arena.Agent(actor_files, activation="relu", mode="greedy")) == expected

    critic = mlp(69, 4, 1).state_dict()
    contents = {
        "list": ACTORS,
        "named": {f"agent_{n}": {"actor": a, "critic": dict(critic)} for n, a in enumerate(ACTORS)},
        "flat": {f"actor_{n}": a for n, a in enumerate(ACTORS)} | {"critic_0": critic},
    }
    for name, content in contents.items():
        torch.save(content, tmp_path / name)
        assert spread_return(f"{tmp_path / name},{OPTIONS}") == expected, name
    modules = {f"actors.{n}.{key}": v for n, a in enumerate(ACTORS) for key, v in a.items()}
    safetensors.torch.save_file(modules, tmp_path / "modules")
    assert spread_return(f"{tmp_path / 'modules'},{OPTIONS}") == expected

    names = [str(path.relative_to(tmp_path)).replace("+", "_") for path in actor_files]
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for path, name in zip(actor_files, names, strict=True):
            archive.write(path, name)
    assert spread_return(f"{tmp_path / 'run.zip'},team={'+'.join(names)},{OPTIONS}") == expected

    for one in ("layers=0", "member=0"):
        assert spread_return(f"{tmp_path / 'list'},{OPTIONS},{one}") < -20


def test_the_layers_of_one_network_are_no_team(tmp_path):
    layers = [mlp(*sizes)[1].state_dict() for sizes in ((18, 8), (8, 8), (8, 5))]
    torch.save(
        {f"block{n}.fc.{k}": v for n, each in enumerate(layers) for k, v in each.items()},
        tmp_path / "m",
    )
    agent = load(
        tmp_path / "m", "simple_spread", activation="relu", layers="block0.fc,block1.fc,block2.fc"
    )
    assert agent.profile.details["layers"] == "18-8-8-5"


@pytest.mark.parametrize("hosting", [None, UPLOAD])
def test_members_named_after_their_roles_take_those_seats(hosting, tmp_path):
    sizes = {"agent_0": 14, "adversary_2": 16, "adversary_0": 16, "adversary_1": 16}
    networks = {name: mlp(size, 5, seed=n) for n, (name, size) in enumerate(sizes.items())}
    torch.save({name: each.state_dict() for name, each in networks.items()}, tmp_path / "tag.pt")
    with load(tmp_path / "tag.pt", "simple_tag", hosting) as team:
        assert team.profile.roles == role_names(load_game("simple_tag"))
        for seat, name in enumerate(sorted(sizes)):
            seen = torch.rand(2, sizes[name], generator=torch.Generator().manual_seed(0))
            found = team.probabilities(asked(seen.numpy(), 5, seat=seat))
            np.testing.assert_allclose(found, masked_softmax(networks[name](seen), 1), atol=1e-6)


def test_a_team_for_one_side_is_one_entrant_of_a_tournament(tmp_path):
    for n in range(3):
        export_onnx(mlp(16, 5, seed=n), (torch.zeros(1, 16),), tmp_path / f"{n}.onnx")
    files = "+".join(str(tmp_path / f"{n}.onnx") for n in range(3))
    team = f"team:{files},name=hunters,action_order=0,1,2,3,4"
    board = arena.tournament("simple_tag", team, "random", episodes=6, seed=0)
    rated = [{entry.name for entry in part.entries if entry.episodes} for part in board.by_role()]
    assert rated == [{"hunters", "random"}, {"random"}]


def test_members_may_see_different_views(tmp_path):
    game = "tic_tac_toe"
    torch.save(mlp(18, 9).state_dict(), tmp_path / "net.pt")
    network = arena.Agent(tmp_path / "net.pt", view="pettingzoo", layout="channels_last")
    team = arena.Agent(["perfect", network])
    for after, member in (([0, 4], "perfect"), ([0], network)):
        alone, within = (
            arena.check(game, each, after=after, trial=False) for each in (member, team)
        )
        assert within.probabilities == pytest.approx(alone.probabilities)


def test_language_models_make_a_team():
    with Endpoint(first_legal) as endpoint:
        team = arena.Agent([endpoint.spec(), endpoint.spec()])
        result = arena.play("tic_tac_toe", team, "random", episodes=2)
        assert result.agents[0].usage["calls"] == len(endpoint.requests) >= 5
        with pytest.raises(BadInput, match="all members of a team read the text view, or none"):
            arena.play("tic_tac_toe", arena.Agent([endpoint.spec(), "perfect"]), "random")


def test_a_cooperative_team_keeps_the_seats_that_it_was_given(doors):
    ended = run("play", DOORS, *doors, "--episodes", 4, "--json")
    assert [agent["mean_return"] for agent in ended.json["agents"]] == [10, 10]
    assert "kept their seats: door_0 as agent_0, door_1 as agent_1" in ended.err
    assert arena.play(DOORS, *doors, episodes=4, rotate=True).agents[0].mean_return == 5
    assert arena.play(DOORS, f"team:{doors[0]}+{doors[1]}", episodes=4).agents[0].mean_return == 10


def test_rivals_may_be_kept_in_their_seats():
    agents = run(
        "play", "tic_tac_toe", "random", "random", "--no-rotate", "--seed", 0, "--json"
    ).json["agents"]
    assert agents[0]["interval"][0] > 0.2


def test_a_team_that_does_not_fill_a_side_is_refused(actor_files):
    with pytest.raises(IncompatibleAgent, match="team of 2, actor fits agent, actor fits agent"):
        spread_return(f"team:{actor_files[0]}+{actor_files[1]},{OPTIONS}")
    with pytest.raises(BadInput, match="a member for each seat"):
        parse_spec(f"team:{actor_files[0]}")


def test_more_files_than_seats_are_refused_before_any_is_loaded(tmp_path):
    with pytest.raises(BadInput, match="has 3 seats"):
        load(tmp_path, "simple_spread", UPLOAD, team="+".join(["absent.onnx"] * 4))


def test_what_is_stored_of_one_member_plays_as_that_member(tmp_path):
    torch.save(ACTORS, tmp_path / "team.pt")
    with load(tmp_path / "team.pt", "simple_spread", activation="relu", member=1) as member:
        (tmp_path / "stored").write_bytes(member.rebuilt())
        seen = asked(np.eye(18, dtype=np.float32), 5)
        with load(tmp_path / "stored", "simple_spread") as stored:
            np.testing.assert_array_equal(stored.probabilities(seen), member.probabilities(seen))


@pytest.mark.parametrize("saved_as", ["a list", "buffers"])
def test_statistics_are_found_however_they_are_nested(saved_as, tmp_path):
    networks, means, seen = [mlp(18, 8, 5) for _ in range(3)], torch.randn(3, 18), torch.eye(18)
    content = {
        "actors": [each.state_dict() for each in networks],
        "obs_rms": [{"mean": mean, "var": torch.ones(18)} for mean in means],
    }
    if saved_as == "buffers":
        content = {
            "model_state_dict": networks[2].state_dict(),
            "critic_obs_norm_state_dict": {"_mean": means[:1], "_var": torch.ones(1, 18)},
            "obs_norm_state_dict": {"_mean": means[2:], "_var": torch.ones(1, 18)},
        }
    torch.save(content, tmp_path / "agent.pt")
    with load(tmp_path / "agent.pt", "simple_spread", activation="tanh") as agent:
        found = agent.probabilities(asked(seen.numpy(), 5, seat=2))
    expected = masked_softmax(networks[2](seen - means[2]), True)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_each_member_is_normalised_with_its_own_statistics(tmp_path):
    """Laid out as skrl saves its agents."""
    networks, means, seen = [mlp(18, 8, 5) for _ in range(3)], torch.randn(3, 18), torch.eye(18)
    content = {
        f"agent_{seat}": {
            "policy": network.state_dict(),
            "state_preprocessor": {"running_mean": means[seat], "running_variance": torch.ones(18)},
        }
        for seat, network in enumerate(networks)
    }
    torch.save(content, tmp_path / "agent.pt")
    for seat, options in [(0, {}), (1, {}), (2, {}), (2, {"layers": "agent_2"})]:
        with load(tmp_path / "agent.pt", "simple_spread", activation="tanh", **options) as agent:
            found = agent.probabilities(asked(seen.numpy(), 5, seat=seat))
        expected = masked_softmax(networks[seat](seen - means[seat]), True)
        np.testing.assert_allclose(found, expected, atol=1e-5)
