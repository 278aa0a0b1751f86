"""Datasets, read with the real libraries and held against what agents were given in live play."""

import json
import sys
import tracemalloc
from collections import defaultdict
from contextlib import closing
from dataclasses import replace

import minari
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import arena
from arena.agents.base import Agent
from arena.client import Client
from arena.errors import BadInput
from arena.games.registry import game_ids, load_game
from arena.local.episode_files import save_episodes
from tests.support.commands import run
from tests.support.endpoint import Says, in_turn, refusal
from tests.support.games import as_agent, record_of
from tests.support.pages import Visitor

QUICK = ["kuhn_poker(players=3)", "prisoners_dilemma(rounds=3)", "openspiel:goofspiel(num_cards=4)"]
QUICK += ["pettingzoo:mpe/simple_speaker_listener(max_cycles=4,continuous_actions=true)"]
SHORT = {"cleanup": "(steps=40,overtime=false)", "harvest": "(steps=40,overtime=false)"}
SHORT |= {"diplomacy": "(years=2)"}
OTHERS = [pytest.param(name + SHORT.get(name, ""), marks=pytest.mark.slow) for name in game_ids()]
BY_THE_CLOCK = ("simple_", "kitchen", "harvest", "cleanup", "rock_", "pettingzoo:mpe")
HOUSE = ("house/random", "house/perfect")


class Witness(Agent):
    """Moves at random, keeps what it was shown, and faults at every `clumsy`th decision."""

    def __init__(self, game, view, clumsy=None):
        self.random, self.seats = as_agent(game, "random"), game.seats
        self.profile = self.random.profile.model_copy(update={"view": view})
        self.shown, self.clumsy, self.count = defaultdict(list), clumsy, 0

    def act(self, decisions):
        answers = self.random.act(decisions)
        faults = np.zeros(len(decisions), np.int8)
        for row, ticket in enumerate(decisions.tickets.tolist()):
            self.count += 1
            faults[row] = bool(self.clumsy) and self.count % self.clumsy == 0
            seen = decisions.observations[row].ravel().copy(), decisions.legal[row].copy()
            self.shown[divmod(ticket, self.seats)].append(
                (*seen, answers.actions[row], faults[row])
            )
        return replace(answers, faults=faults)


def saved(tmp_path, game, agent, episodes):
    record = record_of(game, agent, episodes=episodes)
    save_episodes(game, [record], ["witness"], path := tmp_path / "saved.jsonl")
    return record, path


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", [*QUICK, *OTHERS])
def test_rows_hold_what_the_agent_was_shown_and_did(name, tmp_path):
    game = load_game(name)
    role = game.roles[-1]
    if not role.views:
        pytest.skip("It has only text.")
    view = min(role.views, key=lambda each: np.prod(role.views[each].shape))
    record, path = saved(tmp_path, game, witness := Witness(game, view), episodes=2)
    arena.dataset(path, out := tmp_path / "moves.parquet", view=view, role=role.name)
    groups = pd.read_parquet(out).groupby(["episode", "seat"])
    assert set(groups.groups) == {at for at in witness.shown if game.roles[at[1]].name == role.name}
    for (episode, seat), rows in groups:
        seen, legal, actions, _ = map(np.array, zip(*witness.shown[episode, seat], strict=True))
        assert np.array_equal(np.stack(rows.observation), seen)
        assert np.array_equal(np.stack(rows.action), actions.astype(np.float32))
        assert game.continuous or np.array_equal(np.stack(rows["mask"]), legal)
        assert rows.reward.sum() == pytest.approx(record.returns[episode, seat])
        last = [False] * (len(rows) - 1) + [True]
        unsolved = name in ("planning", "babyai") and not record.returns[episode, seat]
        timed_out = name.startswith(BY_THE_CLOCK) or unsolved
        flag, other = ("truncated", "terminated")[:: 1 if timed_out else -1]
        assert (rows[flag].tolist(), rows[other].any()) == (last, False)
        assert rows.final_observation.notna().tolist() == last


@pytest.mark.slow
@pytest.mark.parametrize("name", ["commons(players=3,months=3,utterances=2)", "bargaining"])
def test_turns_that_only_llms_take_are_replayed(name, endpoint, tmp_path):
    game = load_game(name)
    endpoint.behaviour = lambda request: json.dumps({"move": request.legal[0], "say": "Hello."})
    witness = Witness(game, next(iter(game.roles[0].views)))
    with closing(as_agent(game, endpoint.spec())) as llm:
        record = record_of(game, llm, witness, episodes=6)
    assert record.speech
    save_episodes(game, [record], ["llm", "witness"], path := tmp_path / "saved.jsonl")
    arena.dataset(path, out := tmp_path / "moves.parquet", agents=["witness"])
    groups = pd.read_parquet(out).groupby(["episode", "seat"]).observation
    assert {at: np.stack(rows).tolist() for at, rows in groups} == {
        at: [seen.tolist() for seen, *_ in shown] for at, shown in witness.shown.items()
    }


def test_each_reward_is_that_of_its_round(tmp_path):
    game = load_game("prisoners_dilemma(rounds=5)")
    arena.play(game.name, "random", "random", episodes=4, save=tmp_path / "saved.jsonl")
    arena.dataset(tmp_path / "saved.jsonl", out := tmp_path / "moves.parquet")
    rows = pd.read_parquet(out)
    pairs = rows.merge(rows.assign(seat=1 - rows.seat), on=["episode", "turn", "seat"])
    payoffs = pairs.groupby(["action_x", "action_y"]).reward_x.unique().map(list).to_dict()
    assert payoffs == {(0, 0): [3], (0, 1): [0], (1, 0): [5], (1, 1): [1]}


@pytest.mark.parametrize("name", ["tic_tac_toe", *QUICK[1:]])
def test_faults_are_flagged_and_minari_reads_the_same_moves(name, tmp_path, monkeypatch):
    game = load_game(name)
    role = game.roles[-1]
    witness = Witness(game, next(iter(role.views)), clumsy=7)
    record, path = saved(tmp_path, game, witness, episodes=12)
    monkeypatch.setattr("arena.local.publishing.steps.CHUNK_NUMBERS", 3000)
    monkeypatch.chdir(tmp_path)
    for out in ("moves.parquet", "moves-v0"):
        assert run("dataset", path, "--out", out, "--role", role.name, "--json").json
    rows = pd.read_parquet(tmp_path / "moves.parquet")
    faulty = rows[rows.fault.notna()]
    own = [fault[:3] for fault in record.faults.tolist() if game.roles[fault[2]] == role]
    assert sorted(faulty[["episode", "turn", "seat"]].to_numpy().tolist()) == own != []
    assert rows.action.isna().tolist() == (rows.fault.notna() & game.zero_sum).tolist()

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    loaded = minari.load_dataset("moves-v0")
    assert loaded.total_steps == rows.action.notna().sum()
    labels = loaded.storage.get_episode_metadata(range(loaded.total_episodes))
    for episode, label in zip(loaded, labels, strict=True):
        own = rows[(rows.episode == label["episode"]) & (rows.seat == label["seat"])]
        seen = np.stack([*own.observation, own.final_observation.iloc[-1]])[: len(episode) + 1]
        assert np.array_equal(episode.observations.reshape(seen.shape), seen)
        assert np.array_equal(episode.actions, np.stack(own.action.dropna()))
        assert all(each in loaded.observation_space for each in episode.observations)
        assert episode.rewards.sum() == pytest.approx(own["return"].iloc[0])
        ends = [each.nonzero()[0].tolist() for each in (episode.terminations, episode.truncations)]
        assert ends[:: -1 if name.startswith(BY_THE_CLOCK) else 1] == [[len(episode) - 1], []]


def test_memory_does_not_grow_with_the_episodes(tmp_path, monkeypatch):
    monkeypatch.setattr("arena.local.publishing.steps.CHUNK_NUMBERS", 30_000)
    peaks = []
    for run_number, episodes in enumerate((200, 200, 2000)):
        path = tmp_path / f"{run_number}.jsonl"
        arena.play("tic_tac_toe", "random", episodes=episodes, seed=0, save=path)
        tracemalloc.start()
        assert arena.dataset(path, path.with_suffix(".parquet")).episodes == episodes
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize("api", ["openai", "responses", "anthropic"])
def test_chat_lines_hold_the_messages_as_sent(api, endpoint, tmp_path):
    endpoint.behaviour = in_turn(refusal(500), Says("No idea.", reasoning="Hm."))
    spec = endpoint.spec(api=api, system="Be bold.", temperature=0.5, concurrency=1)
    path, out = tmp_path / "saved.jsonl", tmp_path / "chat.jsonl"
    result = arena.play("kuhn_poker", spec, "random", episodes=2, seed=1, save=path)
    assert "--llm" in run("dataset", path, "--out", out, status=2).err
    assert sorted(tmp_path.iterdir()) == [path]
    run("dataset", path, "--out", out, "--llm", spec.replace("bold", "shy"), "--llm", spec)
    found, system = lines(out), {"role": "system", "content": "Be bold."}
    sent = [each.body.get("messages") or each.body["input"] for each in endpoint.requests[1:]]
    sent = [messages if api == "openai" else [system, *messages] for messages in sent]
    assert sorted((line["messages"][:-1] for line in found), key=str) == sorted(sent, key=str)
    [failed] = [line for line in found if line["fault"]]
    assert (failed["messages"][-1]["content"], failed["reasoning"]) == ("No idea.", "Hm.")
    returns = {line["episode"]: line["return"] for line in found}
    assert np.mean([*returns.values()]) == result.agents[0].mean_return
    assert len(pd.read_json(out, lines=True)) == len(sent)


@pytest.mark.slow
def test_a_study_gives_both_kinds(study, endpoint, tmp_path):
    (tmp_path / "system.txt").write_text("Be bold.")
    agents = {"plain": endpoint.spec(temperature=0.5, answer="tool"), "random": "random"}
    agents["bold"] = endpoint.spec("other", system_file="system.txt")
    path = study(["tic_tac_toe", "kuhn_poker"], agents, episodes=2)
    report = arena.run(path, out := tmp_path / "out")
    plain = arena.dataset(out, tmp_path / "plain.jsonl", agents=["plain"])
    assert plain.rows == sum(each.body["model"] == "scripted" for each in endpoint.requests)
    assert all(line["tools"] for line in lines(tmp_path / "plain.jsonl"))
    assert arena.dataset(out, tmp_path / "all.jsonl", llms=[str(path)]).rows == report.calls
    with pytest.raises(BadInput, match="--game"):
        arena.dataset(out, tmp_path / "moves.parquet")
    assert arena.dataset(out, tmp_path / "moves.parquet", game="kuhn_poker").episodes == 6


def test_a_server_gives_moves_to_anyone_and_messages_to_their_owner(
    server, owners, endpoint, tmp_path
):
    members, match = owners
    route = f"/matches/{match['id']}/dataset"
    assert server.nobody.request("GET", f"{route}.jsonl").content == b""
    run("dataset", "--out", out := tmp_path / "chat.jsonl")
    sent = [each.body["messages"] for each in endpoint.requests if each.body["model"] == "ada"]
    assert sorted((line["messages"][:-1] for line in lines(out)), key=str) == sorted(sent, key=str)
    assert "owner" in run("dataset", "--out", tmp_path / "b.jsonl", "--agent", "bobs", status=2).err
    with Client(token="") as nobody:
        arena.dataset(nobody, out := tmp_path / "moves.parquet", agents=["bobs"])
    rows = pd.read_parquet(out)
    assert set(rows.agent) == {"bobs"}
    assert rows.reward.sum() / 4 == match["mean_returns"][1]
    for api, offered in ((server.nobody, False), (members["ada"], True)):
        page = Visitor(server, api).client.get(f"/matches/{match['id']}").text
        assert (f"{route}.parquet" in page, f"{route}.jsonl" in page) == (True, offered)


def test_a_servers_matches_make_one_file_without_open_episodes(server, tmp_path):
    first = server.played("tic_tac_toe", *HOUSE, episodes=6)
    server.played("tic_tac_toe", *HOUSE, episodes=4)
    seat = server.post("/seats", game="kuhn_poker", agents=["house/random"])
    server.work()
    assert server.request("GET", f"/matches/{seat['id']}/dataset.parquet").content == b""
    assert (
        "--view" in server.get(f"/matches/{first['id']}/dataset.parquet", 422, view="x")["detail"]
    )
    report = arena.dataset(None, out := tmp_path / "all.parquet", view="openspiel")
    assert (report.episodes, report.rows) == (10, len(pq.read_table(out)))
    assert arena.dataset(None, tmp_path / "one-v0", matches=[first["id"]]).episodes == 6
    assert minari.MinariDataset(tmp_path / "one-v0" / "data").total_episodes == 12


def test_refusals_name_their_remedy_and_leave_nothing(tmp_path, monkeypatch):
    arena.play("kuhn_poker", "random", episodes=2, save=(path := tmp_path / "saved.jsonl"))
    line, out = lines(path)[0], tmp_path / "moves.parquet"

    def refused(*arguments, out=out):
        return run("dataset", path, "--out", out, *arguments, status=2).err

    assert "exists already" in refused(out=path)
    assert ".parquet" in refused(out=tmp_path / "moves.csv")
    assert "--role" in refused("--role", "dealer")
    assert "--agent" in refused("--agent", "nobody")
    for change, remedy in (
        ({"actions": [0, 0, 0, 0]}, "do not follow the rules"),
        ({"actions": [0, 1, 99, 0]}, "do not follow the rules"),
        ({"actions": [0, 1, 0, 0, 0, 0]}, "do not follow the rules"),
        ({"seats": 3}, "Line 1"),
        ({"deal": None}, "lacks the deals"),
    ):
        path.write_text(json.dumps({k: v for k, v in (line | change).items() if v is not None}))
        assert remedy in refused()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.setitem(sys.modules, "minari", None)
    assert "'.[parquet]'" in refused()
    assert "'.[minari]'" in refused(out=tmp_path / "moves-v0")
    assert sorted(tmp_path.iterdir()) == [path]
