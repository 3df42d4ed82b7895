import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import napari_pixelclust as pc

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=1500)
settings.load_profile("seeded")


def _frozen(smear):
    for array in smear:
        array.setflags(write=False)
    return smear


@pytest.fixture(scope="session")
def film():
    return _frozen(pc.synthetic_thin_film())


@pytest.fixture(scope="session")
def pap():
    return _frozen(pc.synthetic_pap_smear())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=list(pc.methods()))
def method(request):
    return request.param
