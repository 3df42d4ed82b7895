"""Time image-to-labels, for three clusters, beside other libraries. Needs the `bench` extra."""

import functools

import numpy as np

import napari_pixelclust as pc
from benchmarks.common import excess_error, fastest, images_from_arguments, inputs_from, table_row
from benchmarks.other_libraries import GREY, KMEANS, by_fcm

CLUSTERS = 3
FUZZY = {"scikit-fuzzy": by_fcm}


def cases(rgb):
    grey, real, eight = inputs_from(rgb)
    middle = tuple(slice(side // 2 - 256, side // 2 + 256) for side in rgb.shape[:2])
    yield "8-bit grey", grey, "auto", GREY
    yield "8-bit grey, OKM", grey, "okm", GREY
    yield "16-bit grey", (255 * real).astype(np.uint16), "auto", GREY
    yield "float32 grey", real, "auto", GREY
    yield "8-bit RGB", rgb, "auto", KMEANS
    yield "8 float32 channels", eight, "auto", KMEANS
    yield "256 × 256 grey", grey[middle][::2, ::2], "auto", GREY
    yield "256 × 256 RGB", rgb[middle][::2, ::2], "auto", KMEANS
    yield "512 × 512 grey, FCM", grey[middle], "fcm", FUZZY
    yield "512 × 512 RGB, FCM", rgb[middle], "fcm", FUZZY


for name, rgb in images_from_arguments(__doc__).items():
    print(f"\n{name}, {rgb.shape[1]} × {rgb.shape[0]}\n")
    table_row("Input", "Ours, ms", "Fastest peer", "Its ms", "Ratio", "Our error over the best peer's", header=True)
    for case, image, method, peers in cases(rgb):
        segment = functools.partial(pc.segment, method=method, n_clusters=CLUSTERS, channel_axis=-1)
        segment(image)
        ours, result = fastest(segment, image)
        theirs = {peer: fastest(functools.partial(work, k=CLUSTERS), image) for peer, work in peers.items()}
        peer = min(theirs, key=lambda peer: theirs[peer][0])
        excess = excess_error(image, result.labels, [labels for _, labels in theirs.values()])
        seconds = theirs[peer][0]
        table_row(case, f"{ours * 1e3:.2f}", peer, f"{seconds * 1e3:.1f}", f"{seconds / ours:.1f}", f"{excess:+.2%}")
