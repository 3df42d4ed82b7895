"""Strategies that damage a JSON document as an editor, a crash or another program might."""

import copy
import json

from hypothesis import strategies as st

_NUMBERS = [
    -1,
    0,
    1,
    2,
    3,
    255,
    65535,
    10**9,
    2**63,
    10**99,
    10**400,
    0.5,
    1.0000001,
    1e-320,
    1e30,
    1e308,
    -1e308,
    float("nan"),
]
_OTHERS = [
    None,
    True,
    "",
    "auto",
    "2",
    "x",
    "lab",
    "pcm",
    "level_set",
    "malaria",
    [],
    {},
    [[]],
    [1],
    [[1, 2]],
    {"a": 1},
]
_VALUES = st.sampled_from(_NUMBERS) | st.sampled_from(_OTHERS)


def _places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        if isinstance(node, dict) or isinstance(node[key], dict) or key < 2:  # or long columns would take most draws
            yield from _places(node[key])


@st.composite
def edited(draw, document):
    """With one or two values replaced, removed, repeated or renamed."""
    document = copy.deepcopy(document)
    for _ in range(draw(st.sampled_from([1, 1, 2]))):
        places = list(_places(document))
        parent, key = places[draw(st.randoms(use_true_random=True)).randrange(len(places))]
        action = draw(st.sampled_from(["replace", "replace", "replace", "remove", "move"]))
        if action == "replace":
            parent[key] = copy.deepcopy(draw(_VALUES))
        elif action == "remove":
            del parent[key]
        elif isinstance(parent, list):
            parent.append(copy.deepcopy(parent[key]))
        else:
            parent[draw(st.sampled_from(["", "0", "7", "-1", "1000000000", "mask", "n_clusters"]))] = parent.pop(key)
    return json.dumps(document).encode()


@st.composite
def damaged(draw, content):
    """Cut short, or with one byte changed."""
    place = draw(st.integers(0, len(content) - 1))
    return content[:place] + draw(
        st.just(b"") | st.binary(min_size=1, max_size=1).map(lambda b: b + content[place + 1 :])
    )
