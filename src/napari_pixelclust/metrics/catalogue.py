"""The name, direction and meaning of each metric."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    """How a metric is shown."""

    title: str
    better: Literal["lower", "higher", "nearer 1"]
    meaning: str


METRICS = {
    "mse": Metric("MSE", "lower", "Mean squared distance of a pixel from its centre, summed over features."),
    "silhouette": Metric(
        "Silhouette", "higher", "How much nearer pixels are to their own cluster than to the next, from -1 to 1."
    ),
    "seconds": Metric("Seconds", "lower", "Time to summarise, fit and label, without compiling."),
    "dead_centroids": Metric("Dead centroids", "lower", "Clusters asked for that have no pixels."),
    "inter": Metric("INTER", "higher", "Mean squared distance between two centres that have pixels."),
    "vxb": Metric(
        "VXB",
        "lower",
        "Xie-Beni index: spread within clusters over the separation of the closest two. "
        "The value of a hard method is not comparable with that of a fuzzy one.",
    ),
    "psnr": Metric("PSNR", "higher", "Peak signal-to-noise ratio, in dB, of the image redrawn in its centres."),
    "ssim": Metric("SSIM", "higher", "Structural similarity of the image redrawn in its centres, up to 1."),
    "structural_content": Metric(
        "Structural content", "nearer 1", "Energy of the image over that of the image redrawn in its centres."
    ),
    "f": Metric("F", "lower", "Liu and Yang: the summed distances in each connected region, against many regions."),
    "f_prime": Metric("F'", "lower", "Borsotti et al.: like F, but harder on many regions of the same small size."),
    "q": Metric("Q", "lower", "Borsotti et al.: like F, but harder on large uneven regions and on small ones."),
}

# Computed only when asked for by name.
EXTRAS = ("simplified_silhouette", "regions", "data_range")

AGREEMENT = {
    "ari": Metric("ARI", "higher", "Adjusted Rand index against the truth: 1 is perfect, and 0 is chance."),
    "dice": Metric("Dice", "higher", "Twice the overlap of a true class and its cluster, over their summed sizes."),
    "iou": Metric("IoU", "higher", "The overlap of a true class and its cluster, over their union."),
}


def metric_named(name: str) -> Metric | None:
    """Look up a metric, or a score against the truth, such as "dice" for the mean and "dice_2" for one class."""
    score, _, true_class = name.partition("_")
    if score in AGREEMENT:
        return AGREEMENT[score]._replace(title=f"{AGREEMENT[score].title} {true_class}".strip())
    return METRICS.get(name)
