"""One local LLM under two prompts, in four kinds of game, under a budget.

    arena serve
    ARENA_TOKEN=... python -m examples.evaluator MODEL --base-url http://127.0.0.1:8080/v1

Each prompt is entered as an agent, and meets the same house agents on the same deals. The results
are printed, and every prompt and reply is written to a transcript for each match.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arena import Agent, ArenaError
from arena.client import Client, Submission

PROMPTS = {
    "selfish": "Earn as much as you can for yourself.",
    "considerate": "Think about what the other players know and want before you move.",
}
# Small variants, so that a model on a CPU is done in minutes.
COMPANY = {
    "tic_tac_toe": ["heuristic"],
    "kuhn_poker": ["cfr"],
    "hanabi(variant=mini)": ["cautious"],
    "commons(months=3,players=3)": ["sustainable", "sustainable"],
}


def transcript(episodes: list[dict[str, Any]]) -> Iterator[str]:
    for episode in episodes:
        seats = ", ".join(seat["name"] for seat in episode["seats"])
        yield f"=== Episode {episode['episode']}: {seats}. Returns: {episode['returns']}"
        for move in episode["notes"]:
            yield f"--- Turn {move['turn']}, seat {move['seat']}\n{move['note']['prompt']}"
            for attempt in move["note"]["attempts"]:
                if "prompt" in attempt:
                    yield attempt["prompt"]
                verdict = f" [{attempt['fault']}]" if "fault" in attempt else ""
                yield f">>> {attempt['reply']}{verdict}"


def examine(
    client: Client, entry: Submission, game: str, path: Path, *, episodes: int, seed: int
) -> None:
    match = client.start_match(game, entry, *COMPANY[game], episodes=episodes, seed=seed)
    match = client.wait(match)
    path.write_text("\n\n".join(transcript(client.episodes(match))) + "\n", encoding="utf-8")
    print(f"{match.result}\nRead {path}, or replay it at {client.page(match)}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("--base-url", default="http://127.0.0.1:8080/v1", help="of the model")
    parser.add_argument("--url", help="of the arena; by default ARENA_URL")
    parser.add_argument("--budget", type=int, default=500, help="calls, for each prompt")
    parser.add_argument("--episodes", type=int, default=2, help="for each match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("transcripts"))
    asked = parser.parse_args()
    asked.out.mkdir(parents=True, exist_ok=True)
    model = Agent(
        f"llm:{asked.model}",
        base_url=asked.base_url,
        budget_calls=asked.budget,
        # A small model seldom names a legal move without the schema, and may never stop talking.
        json_schema=True,
        max_tokens=200,
        concurrency=1,
    )

    with Client(asked.url) as client:
        for label, prompt in PROMPTS.items():
            name = f"{asked.model} {label}"
            # On request, or the ladders would spend the budget too.
            prompted = Agent(model, system=prompt)
            entry = client.submit(list(COMPANY), prompted, name=name, on_request=True)
            try:
                client.wait(entry)
                for game in COMPANY:
                    path = asked.out / f"{game.partition('(')[0]}-{label}.txt"
                    examine(client, entry, game, path, episodes=asked.episodes, seed=asked.seed)
            except ArenaError:
                # A spent budget pauses this agent, but the other prompt has its own.
                if (entry := client.refresh(entry)).status != "paused":
                    raise
                print(f"{name} stopped early. {entry.reason}")
            if usage := client.refresh(entry).usage:
                print(f"{name} used {usage.calls} of its {asked.budget} calls.\n", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (ArenaError, OSError) as error:
        sys.exit(f"Error: {error}")
