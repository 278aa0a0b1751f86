"""What a process knows of its GPU without importing torch."""

import math
import os
import subprocess
import sys
import time
from pathlib import Path

from arena.agents.limits import current_limits

VISIBLE = "CUDA_VISIBLE_DEVICES"
FULL_WORDS = (
    "cuda out of memory",
    "cuda error: out of memory",
    "cublas_status_alloc_failed",
    "cublas_status_not_initialized",
    "cudnn_status_alloc_failed",
    "cudnn_status_internal_error",
    "cudnn_status_not_initialized",
    "cudaerrormemoryallocation",
)
ABSENT_WORDS = ("not compiled with cuda", "no cuda gpus", "no nvidia driver")
RETRY_SECONDS = 60.0
"""For how long an agent that found the GPU full stays on the CPU."""

_last_crowded = -math.inf


def wants_gpu(device: str, multiply_adds: int) -> bool:
    """A small model is quicker on a CPU than its batches are to travel."""
    large = multiply_adds >= current_limits().gpu_parameters
    return device == "cuda" or (device == "auto" and large)


def is_hidden() -> bool:
    return os.environ.get(VISIBLE) in ("", "-1")


def may_have_gpu() -> bool:
    """False saves importing torch to ask. Only on Linux do a driver's files tell."""
    drivers = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA's, WSL's and AMD's.
    return not is_hidden() and (sys.platform != "linux" or any(map(os.path.exists, drivers)))


def device_nodes() -> list[str]:
    """What a confined child has to open. None for a worker from which the GPU is hidden."""
    return [] if is_hidden() else [str(node) for node in Path("/dev").glob("nvidia*")]


def is_full(error: BaseException) -> bool:
    return any(words in str(error).lower() for words in FULL_WORDS)


def is_absent(error: BaseException) -> bool:
    return any(words in str(error).lower() for words in ABSENT_WORDS)


def note_full() -> None:
    """An agent has run out of GPU memory, and let go of its own. Whose doing was it?"""
    global _last_crowded
    if share_in_use() > 0.5:
        _last_crowded = time.monotonic()


def share_in_use() -> float:
    """Of the memory of this process's GPU, by the driver's word; 0 if it gives none."""
    card = os.environ.get(VISIBLE, "0").partition(",")[0]
    query = ["--query-gpu=memory.used,memory.total", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.check_output(["nvidia-smi", f"--id={card}", *query], timeout=10)
        used, total = map(float, answer.split(b","))
    except (OSError, ValueError, subprocess.SubprocessError):
        return 0.0
    return used / total


def was_lacking(since: float) -> bool:
    """Whether an agent may have had to do without, at some time after that `time.monotonic`."""
    return not device_nodes() or _last_crowded > since - RETRY_SECONDS
