"""The library's own text and pictures of an episode."""

import base64
import hashlib
import io
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from arena.games.adapters.pettingzoo.runners import Runner
from arena.games.arrays import Array

PICTURE_SIZE = (420, 420)
PICTURE_COLOURS = 64
MOST_REMEMBERED = 4096

_recent: dict[tuple[object, bytes], str] = {}
"""A person's page replays the whole episode at every move."""
_lock, _printing = threading.Lock(), threading.Lock()


class _Printed:
    """Keeps what this thread prints. Some environments print their text, and return nothing."""

    def __enter__(self) -> Self:
        self.parts: list[str] = []
        self._thread, self._stream = threading.get_ident(), sys.stdout
        sys.stdout = self
        return self

    def __exit__(self, *exception: object) -> None:
        sys.stdout = self._stream

    def write(self, text: str) -> int:
        if threading.get_ident() != self._thread:
            return self._stream.write(text)
        self.parts.append(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Renderer:
    """Follows an episode in a second environment, made for rendering.

    So no episode that goes unwatched pays for drawing, and drawing cannot change one.
    """

    def __init__(self, make: Callable[..., Any], original: Runner, mode: str) -> None:
        self._make, self._original, self._mode = make, original, mode
        self._replica: Runner | None = None
        self._broken = False
        self._history, self._hashed = hashlib.sha256(repr((mode, original.seed)).encode()), 0

    def render(self) -> str | None:
        """Text, or a picture's URL. None if it fails: a renderer that needs a display or a font
        costs only the picture."""
        for actions in self._original.history[self._hashed :]:
            self._history.update(pickle.dumps(actions))
        self._hashed = self._original.turns
        key = self._make, self._history.digest()
        with _lock:
            known = _recent.get(key)
        if known is None and (known := self._render()) is not None:
            with _lock:
                _recent[key] = known
                if len(_recent) > MOST_REMEMBERED:
                    del _recent[next(iter(_recent))]
        return known

    def _render(self) -> str | None:
        if self._broken:
            return None
        try:
            with _printing, _Printed() as printed, warnings.catch_warnings(action="ignore"):
                self._replica = self._replica or self._original.restart_in(self._make_replica())
                for actions in self._original.history[self._replica.turns :]:
                    self._replica.step(actions)
                printed.parts.clear()
                shown = self._replica.env.render()
        except Exception:
            self._broken = True
            return None
        if self._mode == "ansi":
            return str(shown or "".join(printed.parts).rstrip()) or None
        return data_url(shown) if isinstance(shown, np.ndarray) and shown.ndim == 3 else None

    def _make_replica(self) -> Any:
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):  # Or pygame complains.
                os.environ.setdefault(driver, "dummy")
        try:
            return self._make(render_mode=self._mode)
        except TypeError:
            env = self._make()
            env.unwrapped.render_mode = self._mode
            return env


def data_url(pixels: Array) -> str:
    """A small PNG, as a page can show it."""
    from PIL import Image

    picture = Image.fromarray(np.ascontiguousarray(pixels, dtype=np.uint8)).convert("RGB")
    picture.thumbnail(PICTURE_SIZE)
    buffer = io.BytesIO()
    picture.quantize(PICTURE_COLOURS, Image.Quantize.FASTOCTREE).save(buffer, "PNG")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
