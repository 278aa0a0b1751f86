"""Runs the benchmarks, each in a process of its own: `python -m benchmarks [NAME...]`."""

import subprocess
import sys

NAMES = (
    "throughput",
    "residual",
    "kernels",
    "jaxmarl_rate",
    "server",
    "fairness",
    "cluster",
    "scale",
    "memory",
    "spectators",
    "startup",
    "readings",
    "elo",
    "result_files",
    "nash",
    "ladder",
    "methods",
    "curve",
    "luck",
    "adaptive",
    "llm_concurrency",
    "exploitability",
    "training",
    "seats",
    "gpu",
)


def main(names: list[str]) -> None:
    if unknown := sorted(set(names) - set(NAMES)):
        sys.exit(f"There is no benchmark {unknown[0]!r}. Choose from: {', '.join(NAMES)}.")
    failed = []
    for name in names or NAMES:
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"These did not finish: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
