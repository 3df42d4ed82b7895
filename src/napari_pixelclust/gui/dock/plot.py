"""The dock's plots of a run: where its pixels and centres lie, and how its number of clusters was chosen."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from napari.utils.theme import get_theme
from qtpy.QtCore import QSize

from ...core.arrays import Array, Floats
from ...io.palette import label_colors
from ...metrics.density import Density
from ...segmentation.select_k import Sweep

_MAX_NUMBERED = 12
_MAX_DARK_LUMINANCE = 0.45  # a number on a lighter marker is black


class ThemedPlot(FigureCanvasQTAgg):
    """A small plot in the viewer's colours."""

    def __init__(self) -> None:
        super().__init__(Figure(figsize=(3, 1.6), layout="constrained"))  # type: ignore[no-untyped-call]
        self.setMinimumHeight(150)

    def sizeHint(self) -> QSize:
        """Give a fixed size. Matplotlib's follows the present one, so a scroll area would resize it without end."""
        return QSize(300, 160)

    def new_axes(self, theme_name: str, names: tuple[str, str] | None) -> tuple[Axes | None, str]:
        """Clear the plot. Return axes, unless there are no `names` for x and y, and the colour of text."""
        theme = get_theme(theme_name)
        ink, paper = theme.text.as_hex(), theme.background.as_hex()
        self.figure.clear()
        self.figure.set_facecolor(paper)
        self.draw_idle()  # type: ignore[no-untyped-call]
        if names is None:
            return None, ink
        axes = self.figure.add_subplot(facecolor=paper)
        axes.set_xlabel(names[0], color=ink, fontsize=8, labelpad=1)
        axes.set_ylabel(names[1], color=ink, fontsize=8, labelpad=1)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.tick_params(which="both", colors=ink, labelsize=8, length=2, pad=1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["bottom", "left"]].set_color(ink)
        return axes, ink


class DensityPlot(ThemedPlot):
    """A histogram of the pixels in feature space. Each cluster has the colour of its label."""

    def show_density(self, density: Density | None, classes: Array | None, theme_name: str) -> None:
        """Draw the histogram. `classes`, of shape (clusters,), has each cluster's label."""
        names = None if density is None else (density.axis_names[0], (*density.axis_names, "pixels (log)")[1])
        axes, ink = self.new_axes(theme_name, names)
        if axes and density is not None and classes is not None:
            (_histogram_1d if len(density.edges) == 1 else _histogram_2d)(
                axes, density, label_colors(classes.max())[classes - 1], classes, ink
            )


class SweepPlot(ThemedPlot):
    """The score of each number of clusters. It is hidden for a run that was given its number."""

    def show_sweep(self, sweep: Sweep | None, theme_name: str) -> None:
        self.setVisible(bool(sweep and sweep.scores))
        if not (sweep and sweep.scores):
            return
        score = {"silhouette": "silhouette ↑", "xie_beni": "Xie-Beni ↓"}[sweep.criterion]
        axes, ink = self.new_axes(theme_name, ("clusters", score))
        assert axes
        axes.plot(list(sweep.scores), list(sweep.scores.values()), ".-", color=ink, lw=1)
        axes.plot(sweep.best, sweep.scores[sweep.best], "o", color=label_colors(2)[1], markersize=9)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.margins(y=0.12)


def _histogram_1d(axes: Axes, density: Density, colors: Floats, classes: Array, ink: str) -> None:
    """Draw a histogram of one feature, on a log scale, or the glass would flatten the rare stains.

    `colors` is (clusters, 3) RGB in [0, 1], and `classes` (clusters,) has each cluster's label.
    """
    edges, centers = density.edges[0], density.centers
    borders = edges[1:-1][
        np.diff(classes[density.clusters]) != 0
    ]  # not the midpoints, if the method has its own distance
    axes.vlines(borders, 0, 1, ink, "dashed", lw=0.8, transform=axes.get_xaxis_transform())
    for cluster in np.unique(density.clusters):
        counts = np.where(density.clusters == cluster, density.counts, 0)
        axes.stairs(np.log10(counts + 1), edges, fill=True, color=colors[cluster])
    axes.set_yticks([])
    axes.set_ylim(0, 1.25 * np.log10(density.counts.max() + 1))
    _mark_centers(
        axes, np.column_stack([centers, np.full(len(centers), 0.9 * axes.get_ylim()[1])]), colors, classes, ink
    )


def _histogram_2d(axes: Axes, density: Density, colors: Floats, classes: Array, ink: str) -> None:
    """Draw a histogram of two features, with the count as opacity. The arguments are those of `_histogram_1d`."""
    x, y = density.edges
    opacity = (0.25 + 0.75 * np.log1p(density.counts) / np.log1p(density.counts.max())) * (density.counts > 0)
    picture = np.dstack([colors[density.clusters], opacity])
    axes.imshow(picture, origin="lower", extent=(x[0], x[-1], y[0], y[-1]), aspect="auto", interpolation="nearest")
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.use_sticky_edges = False
    _mark_centers(axes, density.centers, colors, classes, ink)


def _mark_centers(axes: Axes, places: Floats, colors: Floats, classes: Array, ink: str) -> None:
    """Mark the centres at `places`, (clusters, 2) of x, y in the plot's units, with their labels if they are few."""
    numbered = len(places) <= _MAX_NUMBERED
    axes.scatter(places[:, 0], places[:, 1], 110 if numbered else 16, colors, edgecolors=ink, linewidths=0.8, zorder=3)
    for label, color, (x, y) in zip(classes, colors, places if numbered else (), strict=False):
        shade = "black" if color @ (0.3, 0.6, 0.1) > _MAX_DARK_LUMINANCE else "white"
        axes.text(x, y, str(label), color=shade, fontsize=7, ha="center", va="center_baseline", zorder=4)
