"""Files that are no model, are damaged, or would do harm if they were opened carelessly."""

import base64
import io
import json
import pickle
import random
import zipfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from arena.errors import ArenaError, BadInput, MissingOption, UnreadableAgent
from tests.support.checkpoints import connect_four_sb3, connect_four_state_dict, mlp
from tests.support.file_agents import UPLOAD, Spaces, load, play, role, vector


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b"Dear diary", "is plain text"),
        (bytes(range(256)), "starts with the bytes 00 01"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"<!doctype html>", "HTML"),
        (zipped({"notes.txt": "words"}), "in the zip archive.*notes.txt is plain text"),
        (zipped({"notes.txt": "words"})[:-9], "damaged zip"),
        (zipped({"config.json": "{}", "model.weights.h5": ""}), "as Keras models do.*damaged"),
        (b"\x89HDF\r\n", "HDF5 file without a model's layers"),
        (b"\x81\xa6params\x81\xa7float32", "as Flax msgpack files do.*damaged"),
        (pickle.dumps([1]), "holds no weights"),
        (b'{"a": ', "not valid JSON"),
        (b"[1, 2]", "no object of information states"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model_is_told_what_it_is(data, words, tmp_path):
    (tmp_path / "model.onnx").write_bytes(data)
    with pytest.raises(UnreadableAgent, match=words):
        load(tmp_path / "model.onnx")


def test_the_model_is_picked_out_of_an_upload(tmp_path):
    connect_four_sb3(tmp_path / "first.zip")
    (tmp_path / "config.json").write_text('{"rate": 0.1}')
    (tmp_path / "train.py").write_text("raise SystemExit")
    assert load(tmp_path).profile.format == "sb3"
    connect_four_state_dict(tmp_path / "second.pt")
    with pytest.raises(MissingOption) as refusal:
        load(tmp_path, hosting=UPLOAD)
    assert (refusal.value.option, refusal.value.choices) == ("model", ("first.zip", "second.pt"))
    assert load(tmp_path, model="second.pt", activation="relu").profile.format == "state_dict"


class Toucher:
    def __init__(self, canary):
        self.canary = canary

    def __reduce__(self):
        return Path.touch, (self.canary,)


def test_no_pickle_is_ever_run(tmp_path):
    canary = tmp_path / "canary"
    trap = pickle.dumps({"obs_rms": Toucher(canary)})
    pickle.loads(trap)
    canary.unlink()

    torch.save({"model": mlp(84, 7).state_dict(), "trap": Toucher(canary)}, tmp_path / "model.pt")
    assert not len(play(load(tmp_path / "model.pt")).faults)

    (tmp_path / "statistics.pkl").write_bytes(trap)
    with pytest.raises(UnreadableAgent):
        load(tmp_path / "model.pt", normalize="statistics.pkl")

    members = members_of(connect_four_sb3(tmp_path / "model.zip"))
    data = json.loads(members["data"])
    for field in (each for each in data.values() if isinstance(each, dict)):
        field[":serialized:"] = base64.b64encode(pickle.dumps(Toucher(canary))).decode()
    (tmp_path / "model.zip").write_bytes(zipped(members | {"data": json.dumps(data)}))
    with pytest.raises(BadInput):
        load(tmp_path / "model.zip")
    assert not canary.exists()


def expanded_tensor():
    torch.save({"weight": torch.zeros(1).expand(2000, 2000)}, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("setting", "make"),
    [
        ("ARENA_MAX_UNPACKED_MB=2", lambda: zipped({"data": "", "policy.pth": bytes(3 << 20)})),
        ("ARENA_MAX_UNPACKED_MB=2", lambda: zipped({"inner.zip": zipped({"a": bytes(3 << 20)})})),
        ("ARENA_MAX_UNPACKED_MB=2", expanded_tensor),
        ("ARENA_MAX_ARCHIVE_MEMBERS=5", lambda: zipped(dict.fromkeys("abcdef", ""))),
        ("ARENA_MAX_JSON_DEPTH=32", lambda: b"[" * 100_000),
    ],
)
def test_a_refusal_names_its_limit(setting, make, tmp_path, monkeypatch):
    monkeypatch.setenv(*setting.split("="))
    (tmp_path / "model").write_bytes(make())
    with pytest.raises(UnreadableAgent, match=setting):
        load(tmp_path / "model")


def test_an_upload_s_options_name_only_its_own_files(tmp_path):
    (upload := tmp_path / "upload").mkdir()
    connect_four_sb3(upload / "model.zip")
    (outside := tmp_path / "statistics.json").write_text('{"mean": 0, "var": 1}')
    load(upload, normalize=str(outside))
    (upload / "link").symlink_to(outside)
    for name in (str(outside), "../statistics.json", "link"):
        with pytest.raises(BadInput, match="names no file"):
            load(upload, hosting=UPLOAD, normalize=name)


def damaged(data, generator, reach=700):
    if generator.random() < 0.2:
        return data[: generator.randrange(len(data))]
    data = bytearray(data)
    for _ in range(generator.randint(1, 3)):
        data[generator.randrange(min(len(data), reach))] = generator.randrange(256)
    return bytes(data)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["sb3", "torch", "safetensors", "rebuilt", "table"])
def test_damage_never_gives_a_traceback(kind, tmp_path):
    path, game, generator = tmp_path / "model", "connect_four", random.Random(0)
    if kind == "table":
        game, states = "kuhn_poker", [c + h for c in "012" for h in ("", "p", "b", "pb")]
        path.write_text(json.dumps({state: {"0": 0.5, "1": 0.5} for state in states}))
    elif kind == "sb3":
        connect_four_sb3(path)
    else:
        (torch.save if kind == "torch" else save_file)(mlp(84, 7).state_dict(), path)
    if kind == "rebuilt":
        path.write_bytes(load(path).rebuilt())
    sound, members = path.read_bytes(), members_of(path) if zipfile.is_zipfile(path) else {}
    inner = [name for name in members if name.endswith(("data", "data.pkl", "policy.pth"))]
    refused = 0
    for trial in range(60):
        if inner and trial % 3:
            name = generator.choice(inner)
            path.write_bytes(zipped(members | {name: damaged(members[name], generator)}, 0))
        else:
            path.write_bytes(damaged(sound, generator))
        try:
            play(load(path, game), game)
        except ArenaError:
            refused += 1
    assert refused > 10


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("archive", "name"),
    [
        ("keras/2.15.zip", "nested.keras"),
        ("keras/3.16.zip", "dqn.keras"),
        ("jax/models.zip", "ippo.state.msgpack"),
        ("jax/models.zip", "ippo.frozen.pkl"),
        ("jax/models.zip", "ippo_rnn.safetensors"),
    ],
)
@pytest.mark.usefixtures("keras_without_a_child")
def test_damage_to_a_keras_or_jax_file_never_gives_a_traceback(archive, name, tmp_path):
    path, game, generator = tmp_path / name, Spaces(role(vector(6), 3)), random.Random(0)
    path.write_bytes(sound := members_of(Path(__file__).parent / "libraries" / archive)[name])
    options = {"activation": "tanh"} if archive.startswith("jax") else {}
    load(path, game, **options)
    members, refused = members_of(path) if name.endswith(".keras") else {}, 0
    for _ in range(60):
        data = damaged(whole := members.get("config.json", sound), generator, reach=len(whole))
        path.write_bytes(zipped(members | {"config.json": data}, 0) if members else data)
        try:
            load(path, game, **options)
        except ArenaError:
            refused += 1
    assert refused > 10


def test_damaged_hdf5_is_read_in_a_child_since_it_can_crash_or_hang(tmp_path, monkeypatch):
    path, game, generator = tmp_path / "model.h5", Spaces(role(vector(6), 3)), random.Random(0)
    monkeypatch.setattr("h5py.File", lambda *_: pytest.fail("It was opened in this process."))
    path.write_bytes(
        sound := members_of(Path(__file__).parent / "libraries/keras/2.15.zip")["dqn.h5"]
    )
    assert load(path, game).profile.format == "keras"
    for mark in (b"TREE", b"HEAP", b"SNOD", b"GCOL"):
        path.write_bytes(sound.replace(mark, generator.randbytes(4)))
        with pytest.raises(UnreadableAgent, match="damaged"):
            load(path, game)
