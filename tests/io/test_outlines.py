import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays
from skimage.measure import points_in_poly

from napari_pixelclust.io.outlines import classification, features_of


@given(arrays(bool, (7, 9)))
def test_polygons_cover_exactly_their_pixels(mask):
    centres = np.indices(mask.shape)[::-1].reshape(2, -1).T + 0.5
    covered = np.zeros(mask.size, int)
    for feature in features_of(mask.astype(np.uint8), {1: ({}, {"area": 3, "ratio": np.nan, "kind": "a"})}):
        assert feature["properties"]["measurements"] == {"area": 3}
        geometry = feature["geometry"]
        for outer, *holes in [geometry["coordinates"]] if geometry["type"] == "Polygon" else geometry["coordinates"]:
            covered += points_in_poly(centres, outer)
            for hole in holes:
                covered -= points_in_poly(centres, hole)
            for ring in (outer, *holes):
                assert ring[0] == ring[-1]
                assert len(set(map(tuple, ring))) == len(ring) - 1 >= 4
    np.testing.assert_array_equal(covered.reshape(mask.shape), mask)


def test_a_class_is_one_that_qupath_parses():
    assert classification("ring", (1, 0.5, 0)) == {"name": "ring", "color": [255, 128, 0]}
    assert [classification(name, (0, 0, 0))["name"] for name in ("a\nb", "N:C", "a:", ":")] == [
        "a b",
        "N: C",
        "a",
        "unnamed",
    ]
