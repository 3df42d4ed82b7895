import dask.array
import numpy as np
import pytest

import napari_pixelclust as pc
from napari_pixelclust.core import limits


@pytest.fixture
def rgb(film):
    return film.image[:96, :128].copy()


@pytest.fixture(params=["in memory", "lazy"])
def read(request, monkeypatch):
    if request.param == "lazy":
        monkeypatch.setattr(limits, "LARGE_VALUES", 1)

    def checked(path):
        file = pc.read_image(path)
        assert isinstance(file.data, dask.array.Array) == (request.param == "lazy")
        return file.axes, np.asarray(file.data), file.pixel_size

    return checked
