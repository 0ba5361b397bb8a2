"""Draws each side's speed on each model, relative to PyTorch in eager mode."""

from pathlib import Path

import matplotlib.pyplot as plt

COLOURS = {
    **{"Twinblade static": "#0b5cad", "Twinblade eager": "#6fb1f0", "PyTorch eager": "#c9c9c9"},
    **{"torch.compile": "#8f8f8f", "jax.jit": "#e3b25b", "Paddle eager": "#b0655a"},
}


def draw(times: dict[str, dict[str, float]], path: Path) -> None:
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(9, 3.2), layout="constrained")
    width = 0.8 / len(COLOURS)
    for n, (side, colour) in enumerate(COLOURS.items()):
        speeds = [x.get("PyTorch eager", 0) / x.get(side, float("inf")) for x in times.values()]
        axes.bar(
            [k - 0.4 + (n + 0.5) * width for k in range(len(times))],
            speeds,
            width,
            color=colour,
            label=side,
        )
    axes.set_xticks(range(len(times)), list(times))
    axes.set_ylabel("training speed (PyTorch eager = 1)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(ncols=3, frameon=False, loc="upper center")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
