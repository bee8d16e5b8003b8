"""python -m benchmarks [NAME ...]: run benchmarks, and put each one's table between its marks in the docs."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HOMES = {
    "machine": "speed", "coil": "coil", "displaced": "coil", "rigs": "answers", "tracing": "answers",
    "splices": "answers", "speed": "speed", "job": "speed", "search": "speed", "workers": "scale",
    "growth": "scale", "sizing": "scale",
    "planning": "scale", "pairs": "scale", "rerun": "scale", "processors": "scale",
}  # fmt: skip
ON_REQUEST = {"dinov2": "coil", "gpu": "gpu"}


def run(name: str) -> None:
    table = getattr(import_module(f"benchmarks.{(HOMES | ON_REQUEST)[name]}"), name)()
    print(f"\n{name}\n{table}", flush=True)
    marks = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    PAGE.write_text(marks.sub(lambda _: f"{table}\n", PAGE.read_text("utf-8"), count=1), "utf-8")


def main(names: list[str]) -> None:
    if unknown := set(names) - {"--here", *HOMES, *ON_REQUEST}:
        sys.exit(f"No benchmark {', '.join(unknown)}. There are {', '.join(HOMES | ON_REQUEST)}.")
    if names[:1] == ["--here"]:
        return run(names[1])
    # Each gets a fresh process, in which BLAS picks its best kernel, so that no peer is held back.
    environment = {
        key: value for key, value in os.environ.items() if key not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    for name in names or HOMES:
        subprocess.run([sys.executable, "-m", "benchmarks", "--here", name], env=environment, check=True)
    return None


if __name__ == "__main__":
    main(sys.argv[1:])
