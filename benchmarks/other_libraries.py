"""Other libraries' ways from an image, with a last axis of channels, to its labels. They need the `bench` extra."""

import cv2
import faiss
import numpy as np
import skfuzzy
from skimage.filters import threshold_multiotsu
from skimage.segmentation import chan_vese
from sklearn.cluster import KMeans, MeanShift, MiniBatchKMeans, estimate_bandwidth
from sklearn.mixture import GaussianMixture


def rows_of(image):
    return image.reshape(-1, image.shape[-1]).astype(np.float32, copy=False)


def sample_of(rows, size=20_000):
    return np.random.default_rng(0).choice(rows, size)


def on_a_sample(make):
    """Fitting a sample and predicting the rest is the fastest way to use scikit-learn."""
    return lambda image, k: make(k).fit(sample_of(rows := rows_of(image))).predict(rows)


def by_kmeans(image, k):
    return KMeans(k, random_state=0).fit_predict(rows_of(image))


def by_faiss(image, k):
    fitted = faiss.Kmeans(image.shape[-1], k)
    fitted.train(rows := rows_of(image))
    return fitted.assign(rows)[1]


def by_opencv(image, k):
    criteria = cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, 100, 0.1
    return cv2.kmeans(rows_of(image), k, None, criteria, 1, cv2.KMEANS_PP_CENTERS)[1]


def by_otsu(image, k):
    levels = image if image.dtype == np.uint8 else image.astype(np.float32, copy=False)  # 256 bins, or it takes minutes
    return np.searchsorted(threshold_multiotsu(levels.ravel(), k), levels)


def by_fcm(image, k):
    return skfuzzy.cmeans(rows_of(image).T, k, 2, 0.01, 300, seed=0)[1].argmax(axis=0)


def by_fcm_on_a_sample(image, k):
    centers = skfuzzy.cmeans(sample_of(rows := rows_of(image)).T, k, 2, 0.01, 300, seed=0)[0]
    return KMeans(k, init=centers, max_iter=1).fit(centers.astype(np.float32)).predict(rows)


def by_mean_shift(image, k):
    sample = sample_of(rows := rows_of(image), 2_000)
    return MeanShift(bandwidth=estimate_bandwidth(sample), bin_seeding=True).fit(sample).predict(rows)


def by_chan_vese(image, k):
    return chan_vese(image.mean(axis=-1, dtype=np.float32))


QUICK_KMEANS = {"scikit-learn on a sample": on_a_sample(lambda k: KMeans(k, random_state=0)), "faiss": by_faiss}
KMEANS = QUICK_KMEANS | {"scikit-learn": by_kmeans, "OpenCV": by_opencv}
GREY = KMEANS | {"multi-Otsu": by_otsu}
QUICK_FCM = {"scikit-fuzzy on a sample": by_fcm_on_a_sample}
OF_ONE_METHOD = {
    "elkan": {"scikit-learn's Elkan on a sample": on_a_sample(lambda k: KMeans(k, algorithm="elkan", random_state=0))},
    "competitive": {"mini-batch k-means on a sample": on_a_sample(lambda k: MiniBatchKMeans(k, random_state=0))},
    "gustafson_kessel": {"Gaussian mixture on a sample": on_a_sample(lambda k: GaussianMixture(k, random_state=0))},
    "mean_shift": {"scikit-learn's mean shift on a sample": by_mean_shift},
    "level_set": {"scikit-image's Chan-Vese": by_chan_vese},
}
