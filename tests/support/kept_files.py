"""The folders and files that commands write with no server, for a release to keep.

Each command is kept with what it printed. Given again in that folder, it must print the same,
and play nothing anew. See `releases.py`.
"""

import shutil
from contextlib import chdir
from pathlib import Path

from tests.support.commands import run
from tests.support.efg import BLUFF
from tests.support.endpoint import Endpoint, first_legal, refusal
from tests.support.learners import READING, save_learner

LLM = "llm:scripted,base_url=ENDPOINT,input_price=100,output_price=400,concurrency=1"
STUDY = f"""\
games = ["tic_tac_toe", "kuhn_poker", "prisoners_dilemma(rounds=2)", "efg:bluff.efg"]
episodes = 2
seed = 1
budget_usd = 100

[agents]
small = "{LLM}"
random = "random"
"""
SHORT = f"{LLM} random --seed 1 --episodes"
WRITERS = (
    f"play tic_tac_toe {SHORT} 2 --out play",
    f"tournament tic_tac_toe heuristic {SHORT} 2 --format swiss --out tournament",
    f"overall --game tic_tac_toe --game kuhn_poker {SHORT} 2 --out overall",
    f"compare kuhn_poker {SHORT} 8 --out compare",
    "run study.toml --out study",
    f"curve connect_four run,{READING} --episodes 40 --seed 1 --cache curve",
)
SAVER = "play kuhn_poker cfr random --episodes 4 --seed 1 --save saved.jsonl"
READERS = (
    "dataset saved.jsonl --out saved.parquet",
    "dataset study --out chat.jsonl",
    "dataset play --out play.parquet",
)
INTERRUPTED, CALLS_BEFORE_THE_OUTAGE = f"play tic_tac_toe {SHORT} 4", 5
UNSTEADY = ("seconds", "moves_per_second")


def printed(command, endpoint, status=0):
    """What it prints as JSON in the working directory, with its LLM at this endpoint."""
    study = Path("study.toml")
    study.write_text(Path("study.in").read_text().replace("ENDPOINT", endpoint.url))
    try:
        words = command.replace("ENDPOINT", endpoint.url).split()
        return _untimed(run(*words, "--json", status=status).json)
    finally:
        study.unlink()


def _untimed(document):
    if isinstance(document, dict):
        return {key: _untimed(value) for key, value in document.items() if key not in UNSTEADY}
    return [_untimed(each) for each in document] if isinstance(document, list) else document


def write_files(folder):
    """Returns what the tests need to know of them."""
    folder.mkdir()
    (folder / "study.in").write_text(STUDY)
    (folder / "bluff.efg").write_text(BLUFF)
    for step, skill in ((100, 0.3), (200, 1.2)):
        save_learner(folder / "run" / f"{step}.pt", skill, global_step=step)
    with chdir(folder), Endpoint() as endpoint:
        for command in (*WRITERS, SAVER):
            printed(command, endpoint)
        inputs = set(folder.iterdir())
        answers = {command: printed(command, endpoint) for command in (*WRITERS, *READERS)}
        for export in set(folder.iterdir()) - inputs:
            export.unlink()
        interrupted = _interrupt(endpoint)
    # Each run writes the site again, and nothing reads it.
    shutil.rmtree(folder / "study" / "site")
    return {"commands": answers, "interrupted_command": interrupted}


def _interrupt(endpoint):
    """With what it prints when nothing interrupts it."""
    endpoint.requests.clear()
    whole = printed(INTERRUPTED, endpoint)
    calls_left = len(endpoint.requests) - CALLS_BEFORE_THE_OUTAGE
    endpoint.requests.clear()
    endpoint.behaviour = lambda request: (
        first_legal(request) if len(endpoint.requests) <= CALLS_BEFORE_THE_OUTAGE else refusal(401)
    )
    printed(command := f"{INTERRUPTED} --out interrupted", endpoint, status=1)
    return {"command": command, "answer": whole, "calls_left": calls_left}
