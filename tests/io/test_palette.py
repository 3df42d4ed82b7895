import numpy as np

from napari_pixelclust.io.palette import label_colors


def test_no_two_labels_share_a_colour():
    assert len(np.unique((label_colors(1024) * 255).round(), axis=0)) == 1024
