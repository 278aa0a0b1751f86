"""The command and environment with which a child is started."""

import os
import shutil
import site
import sys
import sysconfig
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import arena
from arena.agents import gpus
from arena.agents.limits import MEGABYTE, Limits

Method = Literal["bubblewrap", "landlock"]

PACKAGE = Path(arena.__file__).resolve().parent
USER_PACKAGES = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
BOOT = (
    f"import sys; sys.path += {[*USER_PACKAGES, str(PACKAGE.parent)]!r}; "
    "from arena.agents.sandbox.main import main; main()"
)
SYSTEM_PATHS = (
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/etc/ld.so.cache",
    "/sys/devices/system/cpu",
)
PROGRAM_SEARCH_PATH = "/usr/local/bin:/usr/bin:/bin"
PROGRAM_PATHS = (*PROGRAM_SEARCH_PATH.split(":"), "/usr/share", "/etc/alternatives")
"""Interpreters and their libraries, for an upload that is a script."""
GPU_PATHS = ("/usr/local/cuda", "/usr/local/nvidia", "/sys/module", "/sys/bus/pci", "/sys/devices")
SCRATCH = "/scratch"
SCRATCH_VARIABLES = ("HOME", "TMPDIR", "TORCHINDUCTOR_CACHE_DIR")
SCRATCH_BYTES = 64 * MEGABYTE
CUDA_LIBRARY_BYTES = 8192 * MEGABYTE
"""A CUDA build of torch maps its libraries even where there is no GPU."""
# One thread each, so that results do not depend on the machine, nor agents crowd each other.
LIBRARY_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "PYTHONUNBUFFERED": "1",
}
INHERITED = ("LD_LIBRARY_PATH", gpus.VISIBLE, "SYSTEMROOT")


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str]
    orders: dict[str, Any]
    """What the child does to itself before it reads any request."""
    limits: Limits
    isolated: bool
    files: "TemporaryDirectory[str] | None" = None
    """The agent's, if they were unpacked for it alone. They go when it is closed."""

    @property
    def gpu(self) -> bool:
        """Whether the child may use one, if there is one."""
        return self.environment.get(gpus.VISIBLE) != ""

    def without_gpu(self) -> "Launch":
        return replace(self, environment=self.environment | {gpus.VISIBLE: ""})

    @property
    def needs_scratch(self) -> bool:
        """bubblewrap makes its own."""
        return self.isolated and self.orders["method"] != "bubblewrap"

    def becoming(self, command: list[str], folder: Path) -> "Launch":
        """Once it is confined, the child runs this in its own place, and so under its limits."""
        return replace(self, orders=self.orders | {"command": command, "folder": str(folder)})

    def with_scratch(self, folder: str) -> "Launch":
        return replace(
            self, environment=self.environment | dict.fromkeys(SCRATCH_VARIABLES, folder)
        )


def plain_launch(service: str, limits: Limits) -> Launch:
    """For a user's own file, which may use their packages, files and environment."""
    environment = {**LIBRARY_SETTINGS, **os.environ, "ORT_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-P", "-c", BOOT]
    return Launch(command, environment, {"service": service}, limits, isolated=False)


def isolated_launch(
    service: str,
    limits: Limits,
    method: Method | None,
    upload: Path | None,
    *,
    gpu: bool = False,
    packages: Path | None = None,
    program: bool = False,
) -> Launch:
    """For a stranger's file. Without a method it still gets caps and a clean environment."""
    devices = gpus.device_nodes() if gpu else []
    readable = [
        *runtime_paths(gpu=bool(devices)),
        *(str(each) for each in (upload, packages) if each),
    ]
    environment = {
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        **LIBRARY_SETTINGS,
        **limits.as_environment(),
        # Each of glibc's arenas takes 64 MB of the address space that is capped.
        "MALLOC_ARENA_MAX": "2",
        "USER": "agent",
        **dict.fromkeys(SCRATCH_VARIABLES, SCRATCH),
    }
    if program:
        data = Path(os.environ.get("ARENA_DATA_DIR", "/")).resolve()
        shared = (path for path in map(Path, PROGRAM_PATHS) if path.exists())
        readable += [str(path) for path in shared if not data.is_relative_to(path.resolve())]
        environment |= {"PATH": PROGRAM_SEARCH_PATH, "PYTHONUTF8": "1"}
        environment |= {"PYTHONPATH": str(packages)} if packages else {}
    command = [sys.executable, "-I", "-B", "-u", "-X", "utf8", "-c", BOOT]
    if method == "bubblewrap":
        command = [*_bubblewrap(readable, devices), *command]
    orders = {
        "service": service,
        "method": method,
        "readable": readable,
        "packages": packages and str(packages),
        "devices": devices,
        "memory": limits.child_memory_mb * MEGABYTE,
        "address_space": _address_space(limits, gpu=bool(devices)),
        "file_size": SCRATCH_BYTES,
    }
    launch = Launch(command, environment, orders, limits, isolated=True)
    return launch if devices else launch.without_gpu()


def _address_space(limits: Limits, *, gpu: bool) -> int | None:
    """Capped too, since shared mappings count against no other limit."""
    if gpu:
        # The driver reserves far more than it uses.
        return None
    return limits.child_memory_mb * MEGABYTE + (CUDA_LIBRARY_BYTES if find_spec("nvidia") else 0)


def runtime_paths(*, gpu: bool = False) -> list[str]:
    """Python, its packages and the libraries under them: all that a child sees of the machine."""
    paths = [
        *SYSTEM_PATHS,
        *(GPU_PATHS if gpu else ()),
        *site.getsitepackages(),
        *USER_PACKAGES,
        sysconfig.get_path("stdlib"),
        Path(sys.base_prefix, "lib"),
        Path(sys.prefix, "pyvenv.cfg"),
        Path(sys.executable).resolve(),
        PACKAGE,
    ]
    return [str(path) for path in dict.fromkeys(map(Path, paths)) if path.exists()]


def _bubblewrap(readable: list[str], devices: list[str]) -> list[str]:
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
    command += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    command += ["--size", str(SCRATCH_BYTES), "--tmpfs", SCRATCH]
    for path in readable:
        command += ["--ro-bind", path, path]
    if sys.executable not in readable:
        command += ["--symlink", str(Path(sys.executable).resolve()), sys.executable]
    for node in devices:
        command += ["--dev-bind", node, node]
    # CUDA names its threads by writing to /proc.
    for mount in ("/dev", "/") if devices else ("/proc", "/dev", "/"):
        command += ["--remount-ro", mount]
    return [*command, "--chdir", "/", "--"]
