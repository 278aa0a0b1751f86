"""Opens an HDF5 file so that it reaches no other file, and gives no more than it holds."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np

from arena.agents.layout import check_size
from arena.agents.limits import current_limits
from arena.errors import UnreadableAgent
from arena.games.arrays import Array


class Hdf5:
    def __init__(self, file: Any, name: str) -> None:
        self._file, self._name = file, name
        self._datasets: dict[str, Any] = {}
        limits, links = current_limits(), []

        def note(path: bytes, link: Any) -> bool | None:
            links.append((path, link.type))
            return len(links) > limits.max_archive_members or None

        # This lists the links without following those that name a path or another file.
        file.id.links.visit(note, info=True)
        if len(links) > limits.max_archive_members:
            raise UnreadableAgent(
                f"{name} has more members than the limit, {limits.cite('max_archive_members')}."
            )
        if any(kind != h5py.h5l.TYPE_HARD for _, kind in links):
            raise self._unusual("links to other places or files")
        for path, _ in links:
            if isinstance(member := file[path], h5py.Dataset):
                if member.is_virtual or member.external:
                    raise self._unusual("arrays that are kept in other files")
                # Some versions of Keras join paths with backslashes on Windows.
                self._datasets[path.decode().replace("\\", "/")] = member
        sizes = ((each.size or 0) * max(each.dtype.itemsize, 4) for each in self._datasets.values())
        check_size(name, sum(sizes))

    @property
    def paths(self) -> list[str]:
        """Of its arrays."""
        return list(self._datasets)

    def array(self, path: str) -> Array:
        dataset = self._datasets[path]
        # Only chunks go through filters, which unpack without a bound and can load plugins.
        if dataset.chunks or dataset.id.get_storage_size() != dataset.nbytes:
            raise self._unusual("arrays that are compressed or were never written")
        if dataset.dtype.kind not in "fiu":
            raise self._unusual("weights that are not plain numbers")
        return np.asarray(dataset[()], np.float32)

    def text(self, attribute: str) -> bytes:
        """Empty if the file lacks that attribute."""
        return _encoded(self._file.attrs.get(attribute, b""))

    def names(self, group: str, attribute: str) -> list[str]:
        """Keras splits a long list over numbered attributes."""
        attributes = self._file[group].attrs
        parts = [attribute, *(f"{attribute}{n}" for n in range(len(attributes)))]
        lists = (attributes[part] for part in parts if part in attributes)
        return [_encoded(name).decode() for names in lists for name in names]

    def _unusual(self, what: str) -> UnreadableAgent:
        return UnreadableAgent(
            f"{self._name} holds {what}, which Arena does not read. Save the model again with "
            "model.save(), in float32."
        )


def _encoded(text: Any) -> bytes:
    return bytes(text) if isinstance(text, bytes) else str(text).encode()


@contextmanager
def open_hdf5(data: bytes, name: str) -> Iterator[Hdf5]:
    with h5py.File(io.BytesIO(data), "r") as file:
        yield Hdf5(file, name)
