"""Time every method at its defaults, beside one fit of scikit-learn's KMeans(3) on the same colour image."""

import functools

from common import fastest, images_from_arguments, table_row
from sklearn.cluster import KMeans

import napari_pixelclust as pc

OTHERS = {
    '`n_clusters="auto"`': functools.partial(pc.segment, n_clusters="auto"),
    "`illumination=True`": functools.partial(pc.segment, illumination=True),
    "`smoothing=2`": functools.partial(pc.segment, smoothing=2),
    "`min_region=50`": functools.partial(pc.segment, min_region=50),
    "`compare`, ten methods and twelve metrics": pc.compare,
}

for name, image in images_from_arguments(__doc__).items():
    peer = fastest(lambda pixels: KMeans(3, random_state=0).fit(pixels.reshape(-1, 3)), image, seconds=3)[0]
    print(f"\n{name}, {image.shape[1]} × {image.shape[0]}: scikit-learn takes {peer * 1e3:.0f} ms\n")
    table_row("Run", "ms", "Over scikit-learn's", header=True)
    runs = {f"`{method}`": functools.partial(pc.segment, method=method) for method in pc.methods()}
    for title, run in (runs | OTHERS).items():
        run(image)
        seconds = fastest(run, image, seconds=0.6)[0]
        table_row(title, f"{seconds * 1e3:.1f}", f"{seconds / peer:.3f}")
