"""Draws the chart of docs/benchmarks.md from its first table, so that the two cannot disagree."""

from itertools import dropwhile, takewhile
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
LOOKS = {
    "sengi": ("#c2410c", "o"),
    "JAX": ("#1d4ed8", "s"),
    "PyTorch": ("#52525b", "^"),
    "scikit-learn": ("#a1a1aa", "D"),
}


def first_table():
    """For each shape, its cells by their headings."""
    lines = (DOCS / "benchmarks.md").read_text(encoding="utf-8").splitlines()
    table = takewhile(bool, dropwhile(lambda line: not line.startswith("| layers, batch"), lines))
    header, _, *rows, _ = ([cell.strip() for cell in line.strip("|").split("|")] for line in table)
    return [dict(zip(header, row, strict=True)) for row in rows]


def draw(rows):
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes, shapes = figure.subplots(), [row["layers, batch"].replace(", ", ", batch ") for row in rows]
    for name, (colour, marker) in LOOKS.items():
        times = [float(row[name].split()[0].replace(",", "")) for row in rows]
        axes.scatter(times, shapes, color=colour, marker=marker, label=name, zorder=2)
    axes.set(xscale="log", xlabel="microseconds for each update, on one core; less is better")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.invert_yaxis()
    axes.grid(color="#e4e4e7")
    axes.spines[:].set_visible(False)
    axes.tick_params(which="both", length=0)
    figure.legend(loc="outside upper center", ncols=len(LOOKS), frameon=False)
    return figure


if __name__ == "__main__":
    draw(first_table()).savefig(DOCS / "images" / "speed.png", dpi=110)
