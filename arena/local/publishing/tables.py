"""Moves as Arrow tables, and those as Parquet or as a Minari dataset."""

import importlib
import importlib.util
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from arena.extras import import_extra
from arena.games.arrays import Array, Bools, Json
from arena.games.spaces import Discrete
from arena.local.publishing.sources import Played
from arena.local.publishing.steps import Layout, Steps, replay_steps

Table = Any
"""A `pyarrow.Table` of whole episodes. Its schema's metadata describes the spaces."""
METADATA = b"arena"


def has_parquet() -> bool:
    return importlib.util.find_spec("pyarrow") is not None


def library(module: str, extra: str = "parquet") -> Any:
    return import_extra(module, extra, extra.title())


def facts_of(table: Table) -> Json:
    facts: Json = json.loads(table.schema.metadata[METADATA])
    return facts


def tables_of(episodes: Iterable[Played], role: str | None, view: str | None) -> Iterator[Table]:
    episodes = iter(episodes)
    if first := next(episodes, None):
        layout = Layout.of(first.game, role, view)
        for steps in replay_steps(chain([first], episodes), layout):
            yield _table(steps, layout)


def _table(steps: Steps, layout: Layout) -> Table:
    arrow, played, actions = library("pyarrow"), steps.episodes, layout.role.actions

    def of_episode(values: list[Any]) -> Any:
        return arrow.array(values).take(steps.episode)

    def lists(values: Array, present: Bools) -> Any:
        ends = np.append(0, present.cumsum() * values.shape[1]).astype(np.int32)
        return arrow.ListArray.from_arrays(ends, values.ravel(), mask=arrow.array(~present))

    moments = zip(steps.episode.tolist(), steps.turn.tolist(), steps.seat.tolist(), strict=True)
    faults = [played[index].episode.faults.get((turn, seat)) for index, turn, seat in moments]
    every, acted = np.ones_like(steps.last), ~steps.forfeit
    names = arrow.array([name for each in played for name in each.names])
    openings = np.array([each.episode.opening_length for each in played])
    returns = np.array([each.episode.returns for each in played], np.float64)
    view = layout.role.views[layout.view]
    facts: Json = {"game": layout.game.key, "role": layout.role.name, "view": layout.view}
    facts |= {
        "shape": view.shape,
        "dtype": view.dtype,
        "low": str(view.low),
        "high": str(view.high),
    }
    if isinstance(actions, Discrete):
        facts["actions"] = actions.count
        moves = {
            "mask": lists(steps.mask, every),
            "action": arrow.array(steps.action, mask=steps.forfeit),
        }
    else:
        facts |= {"action_low": actions.low, "action_high": actions.high}
        moves = {"action": lists(steps.action[acted, : actions.size], acted)}
    columns = {
        "match": of_episode([each.match for each in played]),
        "episode": of_episode([each.number for each in played]),
        "seat": steps.seat,
        "agent": names.take(steps.episode * layout.game.seats + steps.seat),
        "turn": steps.turn,
        "observation": lists(steps.observation, every),
        **moves,
        "reward": steps.reward,
        "terminated": steps.last & ~steps.truncated,
        "truncated": steps.truncated,
        "final_observation": lists(steps.final_observation, steps.last),
        "return": returns[steps.episode, steps.seat],
        "opening": steps.turn < openings[steps.episode],
        "fault": arrow.array([fault and fault.label for fault in faults], arrow.string()),
    }
    return arrow.table(columns, metadata={METADATA: json.dumps(facts)})


class _Pipe(io.RawIOBase):
    """Holds what was written until it is taken."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, piece: Any) -> int:
        self._pieces.append(bytes(piece))
        return len(self._pieces[-1])

    def take(self) -> bytes:
        taken, self._pieces = b"".join(self._pieces), []
        return taken


def as_parquet(tables: Iterable[Table]) -> Iterator[bytes]:
    """The file piece by piece, with a row group for each table; nothing if there are none."""
    parquet, pipe, tables = library("pyarrow.parquet"), _Pipe(), iter(tables)
    if (first := next(tables, None)) is None:
        return
    with parquet.ParquetWriter(pipe, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table, row_group_size=len(table))
            yield pipe.take()
    yield pipe.take()


def read_tables(file: Any) -> Iterator[Table]:
    """Those that `as_parquet` was given."""
    with library("pyarrow.parquet").ParquetFile(file) as parquet:
        for group in range(parquet.num_row_groups):
            yield parquet.read_row_group(group)


def write_minari(tables: Iterable[Table], folder: Path, name: str) -> None:
    """An episode for each seat, since Minari's have one agent."""
    minari, storage = library("minari", "minari"), None
    for table in tables:
        facts = facts_of(table)
        if storage is None:
            new = library("minari.dataset.minari_storage", "minari").MinariStorage.new
            # Minari cannot measure a folder that is named by a relative path.
            storage = new(folder.absolute() / "data", *_spaces(facts), jpeg_encoding=False)
            about = f"{facts['game']} in the view {facts['view']}, as Arena played it."
            storage.update_metadata(
                {"dataset_id": name, "minari_version": minari.__version__, "description": about}
            )
        if episodes := list(_minari_episodes(table, facts)):
            first = storage.total_episodes
            storage.update_episodes(buffer for buffer, _ in episodes)
            numbers = range(first, first + len(episodes))
            storage.update_episode_metadata([labels for _, labels in episodes], numbers)


def _spaces(facts: Json) -> tuple[Any, Any]:
    from gymnasium import spaces

    low, high, shape = float(facts["low"]), float(facts["high"]), tuple(facts["shape"])
    seen = spaces.Box(low, high, shape, np.dtype(facts["dtype"]).type)
    if "actions" in facts:
        return seen, spaces.Discrete(facts["actions"])
    return seen, spaces.Box(*np.array([facts["action_low"], facts["action_high"]], np.float32))


def _minari_episodes(table: Table, facts: Json) -> Iterator[tuple[Any, Json]]:
    """A forfeit has no action, so it ends the episode before it, and adds to the last reward."""
    buffer = library("minari.data_collector", "minari").EpisodeBuffer

    def tensors(rows: Table, name: str, *shape: int) -> Array:
        flat = rows[name].combine_chunks().flatten().to_numpy(zero_copy_only=False)
        return np.asarray(flat).reshape(-1, *shape)

    terminated, truncated = (table[name].to_numpy() for name in ("terminated", "truncated"))
    ends = np.flatnonzero(terminated | truncated) + 1
    for start, end in zip([0, *ends], ends, strict=False):
        rows = table.slice(start, end - start)
        if not (moves := len(rows) - rows["action"].null_count):
            continue
        seen = [tensors(rows, n, *facts["shape"]) for n in ("observation", "final_observation")]
        rewards = rows["reward"].to_numpy()
        flags = {
            "fault": rows["fault"].is_valid().to_numpy(),
            "opening": rows["opening"].to_numpy(),
        }
        if "actions" in facts:
            actions = rows["action"].drop_null().to_numpy()
            flags["action_mask"] = tensors(rows, "mask", facts["actions"])
        else:
            actions = tensors(rows, "action", len(facts["action_low"]))
        last = np.arange(moves) == moves - 1
        episode = buffer(
            observations=np.concatenate(seen)[: moves + 1],
            actions=actions,
            rewards=np.append(rewards[: moves - 1], rewards[moves - 1 :].sum()),
            terminations=last & terminated[end - 1],
            truncations=last & truncated[end - 1],
            infos={
                name: np.concatenate([each, np.zeros_like(each[:1])])[: moves + 1]
                for name, each in flags.items()
            },
        )
        yield episode, {n: rows[n][0].as_py() for n in ("match", "episode", "seat", "agent")}
