"""Runs the benchmarks and prints their ratios as a Markdown table."""

import argparse
import os
from importlib import import_module

from benchmarks.measure import Ratio

# Modules of this package with a `run()` that yields ratios.
NAMES = [
    "databases",
    "mongodb",
    "server",
    "scaling",
    "reader",
    "startup",
    "webhooks",
    "rehearsal",
    "migration",
]


def row(ratio: Ratio) -> str:
    if ratio.target >= 1:
        reached, target = f"{ratio.speedup:.1f} times faster", f"{ratio.target:g}"
    else:
        reached, target = f"{1 / ratio.speedup:.2f} times its time", f"at most {1 / ratio.target:g}"
    cells = [
        ratio.work + (f" ({ratio.note})" if ratio.note else ""),
        f"{ratio.seconds:.3g} s",
        ratio.baseline,
        f"{ratio.baseline_seconds:.3g} s",
        reached,
        target + ("" if ratio.speedup >= ratio.target else ", **missed**"),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)} (default: all)")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    os.environ["LGCOMPAT_NO_CACHE"] = "1"  # or only the first round would read any code
    print("| Work | Time | Baseline | Its time | Ratio | Target |\n|---|--:|---|--:|---|---|")
    for name in names:
        for ratio in import_module(f"benchmarks.{name}").run():
            print(row(ratio), flush=True)


if __name__ == "__main__":
    main()
