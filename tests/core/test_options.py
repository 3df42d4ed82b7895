from typing import Annotated, Literal

import numpy as np
import pytest
from annotated_types import Ge, Gt, Le

from napari_pixelclust.core.errors import InputError
from napari_pixelclust.core.options import Option


def option(kind, *bounds):
    return Option("size", Annotated[(kind, *bounds, "Help.")], None)


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (int, np.uint8(3), 3),
        (int, 2**70, 2**70),
        (float, 3, 3.0),
        (float, np.int16(3), 3.0),
        (float, np.float32(0.5), 0.5),
        (float, np.longdouble(0.5), 0.5),
        (bool, np.True_, True),
        (int | Literal["auto"], "auto", "auto"),
        (bool | None, False, False),
        (bool | None, None, None),
        (int | None, None, None),
        (float | None, None, None),
    ],
)
def test_a_value_comes_back_in_its_declared_type(kind, given, expected):
    checked = option(kind).checked(given)
    assert checked == expected
    assert type(checked) is type(expected)


@pytest.mark.parametrize(
    ("declared", "allowed", "refused"),
    [
        (option(bool), "True or False", [None, 1, "true"]),
        (option(bool | None), "True or False, or None", [0, "none"]),
        (option(int), "a whole number", [None, True, np.True_, 2.0, "2", [2]]),
        (option(int | Literal["auto"], Ge(1), Le(9)), "a whole number of at least 1 and at most 9, or 'auto'", [0, 10]),
        (option(float, Gt(0)), "a number above 0", [None, 0, True, "1", np.nan, np.inf, 10**400, 1j, np.ones(2)]),
        (option(float | None, Gt(0)), "a number above 0, or None", [-1, np.float32("nan")]),
    ],
)
def test_a_refusal_names_the_argument_and_what_is_allowed(declared, allowed, refused):
    for value in refused:
        with pytest.raises(InputError) as refusal:
            declared.checked(value)
        assert str(refusal.value) == f"size must be {allowed}, not {value!r}."
