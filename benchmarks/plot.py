"""Draws the table of threads in docs/performance.md: `python -m benchmarks.plot`.

Needs `pip install matplotlib`.
"""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parents[1] / "docs"
ROW = re.compile(r"^\| ([\d,]+) \| ([\d.]+) \| (\d+) \|$", re.MULTILINE)


def main() -> None:
    rows = ROW.findall((DOCS / "performance.md").read_text())
    threads = [int(count.replace(",", "")) for count, _, _ in rows]
    figure, panels = pyplot.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for column, (panel, title) in enumerate(
        zip(panels, ("Seconds", "MB resident"), strict=True), 1
    ):
        values = [float(row[column]) for row in rows]
        panel.plot(threads, values, marker="o")
        panel.set(title=title, xlabel="Threads", xscale="log", ylim=(0, max(values) * 1.15))
        panel.set_xticks(threads, [row[0] for row in rows])
        panel.minorticks_off()
        panel.grid(alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images/scaling.png", dpi=110)


if __name__ == "__main__":
    main()
