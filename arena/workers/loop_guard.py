"""Keeps a loop going through failures, and the log readable while they last."""

import logging
import math
import time
from types import TracebackType

from arena.errors import StoreUnavailable

log = logging.getLogger(__name__)

REPEAT_SECONDS = 30.0


class LoopGuard:
    """A context for each round of a loop. It swallows the round's error, and logs it at times."""

    def __init__(self, activity: str) -> None:
        self.activity = activity
        self.failing = False
        self._logged_at = -math.inf

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        self.failing = isinstance(error, Exception)
        if self.failing and time.monotonic() - self._logged_at >= REPEAT_SECONDS:
            self._logged_at = time.monotonic()
            if isinstance(error, StoreUnavailable):
                log.warning("%s must wait. %s", self.activity, error)
            else:
                log.error("%s failed, and will be tried again.", self.activity, exc_info=error)
        return self.failing
