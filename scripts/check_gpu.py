"""Checks Arena on a real GPU: `python -m scripts.check_gpu [CHECK...]`.

It needs torch, NumPy, ONNX, ONNX Runtime, Numba, SciPy, pydantic-settings, psutil and safetensors.
Only the check `server` needs the rest of Arena's libraries; it uses Celery if ARENA_BROKER_URL is
set. `crowded` fills the GPU for a while, so it runs only if it is named.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

import arena
from arena.agents.hosting import Hosting
from arena.agents.loading import load_agent
from arena.agents.sandbox.confinement import confinement
from arena.agents.spec import parse_spec
from arena.agents.survey import survey
from arena.games.contract import role_names
from arena.games.registry import load_game
from benchmarks import gpu, networks

GAME, BOARD = "connect_four", "planes=mine,theirs,rows=top,output=logits"
UPLOAD = Hosting(isolated=True, trusted_owner=False)
AGENT = """
import torch
weights = torch.linspace(0, 1, 7).cuda()
def act(observation, legal_actions):
    scores = weights + torch.ones(2**26, device="cuda")[:7]
    return (scores if scores.is_cuda else -scores).softmax(0).cpu()
"""
"""It leans to the right on a GPU, and to the left on a CPU."""


def files() -> list[str]:
    """They are saved while on the GPU."""
    network = networks.ResNet(3, 64).cuda()
    network.get_parameter("policy.3.weight").mul_(30)  # Or it would be too even to tell by.
    for name in ("net.onnx", "net.pt2", "net.ts", "net.pt"):
        networks.save(network, Path(name))
    Path("net.py").write_text(Path(networks.__file__).read_text())
    Path("agent.py").write_text(AGENT)
    built = 'net.pt,module=net.py:ResNet,module_args={"blocks": 3, "channels": 64}'
    return [f"{name},{BOARD}" for name in ("net.onnx", "net.pt2", "net.ts", built)]


def odds(text: str, hosting: Hosting | None = None, device: str | None = None) -> Any:
    game = load_game(GAME)
    with load_agent(parse_spec(text), game, hosting) as agent:
        assert agent.profile.details.get("device") == device, agent.profile.details
        seen = survey(game, agent.profile.view, 64, 6, role_names(game))
        return np.concatenate([np.asarray(agent.probabilities(each)) for each in seen])


def agreement() -> None:
    """Even in a script that has asked for TF32, which it gets back."""
    torch.backends.fp32_precision = "tf32"  # type: ignore[attr-defined]
    for text in files():
        expected = odds(f"{text},device=cpu", device="cpu")
        for precision, most in (("single", 1e-5), ("half", 1e-2)):
            gap = abs(odds(f"{text},precision={precision}", device="cuda") - expected).max()
            print(f"  {text.partition(',')[0]}, {precision}: within {gap:.0e} of the CPU")
            assert gap < most
    arena.play(GAME, f"net.onnx,{BOARD}", "random", episodes=2)
    assert torch.backends.cuda.matmul.fp32_precision == "tf32"


def confined() -> None:
    print(f"  {confinement().reason}")
    assert confinement().method
    exported = files()[1]
    assert abs(odds(exported, UPLOAD, "cuda") - odds(exported, device="cuda")).max() < 1e-5
    assert odds("agent.py", UPLOAD)[0].argmax() == 6
    assert odds("agent.py,device=cpu", UPLOAD)[0].argmax() == 0


def learner() -> None:
    terms: dict[str, Any] = {"method": "learned", "steps": 30_000, "seed": 0, "memory": True}
    first, second = (arena.exploit(GAME, "random", **terms) for _ in range(2))
    print(f"  {first.network}: {first.exploitability:.3f} in {second.seconds:.1f} s")
    assert torch.cuda.max_memory_allocated()
    assert first.exploitability == second.exploitability
    assert (first.exploitability or 0) > 0.5


def search() -> None:
    text = f"{files()[0]},search=puct,simulations=40,value_side=mover,mode=sample"
    same = (odds(text, device="cuda") == odds(f"{text},device=cpu", device="cpu")).all(axis=1)
    print(f"  the visits are the CPU's in {same.sum()} of {len(same)} positions")
    assert same.mean() > 0.98


def crowded() -> None:
    """A neighbour has taken all the memory, and nobody is blamed."""
    texts, held = [*files()[:2], "agent.py"], []
    for size in (2**30, 2**24):
        with suppress(torch.OutOfMemoryError):
            while True:
                held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
    for text in texts:
        result = arena.play(GAME, text, "random", episodes=64 if text == "agent.py" else 512)
        assert result.episodes
        assert not any(result.agents[0].faults.values()), result


def server() -> None:
    """With one worker that has the GPU, and one that has not."""
    from arena.client import Client

    os.environ |= {"ARENA_DATA_DIR": "data", "ARENA_ADMIN_TOKEN": "t" * 40, "ARENA_LADDER": "0"}
    command = [sys.executable, "-m", "arena"]
    web = subprocess.Popen([*command, "serve", "--workers=0", "--port=8765"])
    texts, client = files(), Client("http://127.0.0.1:8765", "t" * 40, retries=8)
    client.submissions()
    workers = [
        subprocess.Popen([*command, "worker", f"--queues={queue}", "--processes=1"])
        for queue in ("cpu", "gpu")
    ]
    try:
        while sum(each["workers"] for each in client.request("GET", "/operations")["queues"]) < 2:
            time.sleep(0.5)
        for text in (*texts[:2], "agent.py,device=cuda"):
            entry = client.wait(client.submit(GAME, text, name=text.partition(",")[0]))
            episodes = 200 if text.startswith("agent") else 50_000
            result = client.wait(
                client.start_match(GAME, entry, "random", episodes=episodes)
            ).result
            assert result
            print(f"  {entry.name}: {result.moves / result.seconds:,.0f} moves a second")
            assert not any(result.agents[0].faults.values())
        (admitted,) = client.request("GET", f"/agents/{entry.id}")["entries"]
        assert admitted["details"]["device"] == "cuda"
    finally:
        for process in (*workers, web):
            process.terminate()
            process.wait()


CHECKS: dict[str, Callable[[], None]] = {
    each.__name__: each for each in (agreement, confined, learner, search, server, crowded)
} | {"benchmark": gpu.main}


def main(names: list[str]) -> None:
    if not torch.cuda.is_available():
        sys.exit("torch finds no GPU.")
    for name in names or [name for name in CHECKS if name != "crowded"]:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            CHECKS[name]()
        print("  passed", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
