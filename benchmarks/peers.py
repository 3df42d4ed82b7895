"""Time image-to-labels, for three clusters, beside other libraries. Needs the `bench` extra."""

import functools

import cv2
import faiss
import numpy as np
import skfuzzy
from common import fastest, images_from_arguments, table_row
from skimage.filters import threshold_multiotsu
from sklearn.cluster import KMeans

import napari_pixelclust as pc

CLUSTERS = 3


def on_rows(cluster):
    """Adapt a function of float32 (pixels, channels) to an image."""
    return lambda image: cluster(image.reshape(-1, image.shape[2]).astype(np.float32, copy=False))


def by_faiss(rows):
    fitted = faiss.Kmeans(rows.shape[1], CLUSTERS)
    fitted.train(rows)
    return fitted.assign(rows)[1]


def by_sampling(rows):
    sample = np.random.default_rng(0).choice(rows, 20_000)
    return KMeans(CLUSTERS, random_state=0).fit(sample).predict(rows)


def by_otsu(image):
    levels = image if image.dtype == np.uint8 else image.astype(np.float32, copy=False)  # 256 bins, or it takes minutes
    return np.searchsorted(threshold_multiotsu(levels.ravel(), CLUSTERS), levels)


def by_opencv(rows):
    criteria = cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, 100, 0.1
    return cv2.kmeans(rows, CLUSTERS, None, criteria, 1, cv2.KMEANS_PP_CENTERS)[1]


KMEANS = {
    "scikit-learn": on_rows(KMeans(CLUSTERS, random_state=0).fit_predict),
    "scikit-learn on a sample": on_rows(by_sampling),
    "OpenCV": on_rows(by_opencv),
    "faiss": on_rows(by_faiss),
}
GREY = KMEANS | {"multi-Otsu": by_otsu}
FUZZY = {"scikit-fuzzy": on_rows(lambda rows: skfuzzy.cmeans(rows.T, CLUSTERS, 2, 0.01, 300, seed=0)[1].argmax(axis=0))}


def cases(rgb):
    grey = (rgb @ [0.299, 0.587, 0.114]).round().astype(np.uint8)[..., None]
    real = grey + np.random.default_rng(0).random(grey.shape, np.float32)
    eight = np.dstack([rgb, 16 * np.sqrt(rgb, dtype=np.float32), real, np.roll(real, 5, axis=0)])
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


def error(image, labels):
    """The squared error about each label's own mean, so that only the labels are judged."""
    labels, columns = labels.ravel(), image.reshape(labels.size, -1).T
    members = [labels == label for label in np.unique(labels)]
    return sum(own.sum() * column[own].var(dtype=float) for own in members for column in columns)


for name, rgb in images_from_arguments(__doc__).items():
    print(f"\n{name}, {rgb.shape[1]} × {rgb.shape[0]}\n")
    table_row("Input", "Ours, ms", "Fastest peer", "Its ms", "Ratio", "Our error over the best peer's", header=True)
    for case, image, method, peers in cases(rgb):
        segment = functools.partial(pc.segment, method=method, n_clusters=CLUSTERS, channel_axis=-1)
        segment(image)
        ours, result = fastest(segment, image)
        theirs = {peer: fastest(work, image) for peer, work in peers.items()}
        peer = min(theirs, key=lambda peer: theirs[peer][0])
        excess = error(image, result.labels) / min(error(image, labels) for _, labels in theirs.values()) - 1
        seconds = theirs[peer][0]
        table_row(case, f"{ours * 1e3:.2f}", peer, f"{seconds * 1e3:.1f}", f"{seconds / ours:.1f}", f"{excess:+.2%}")
