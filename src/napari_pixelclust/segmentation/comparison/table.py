"""`compare`, and its table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.image_file import ImageFile
from ...metrics.catalogue import Metric, metric_named
from ...pixels.inputs import ChannelAxis
from .trials import plan, run_trials

_TEXT = ("method", "vxb_kind", "notes")


def compare(
    image: Any,
    methods: Sequence[str] | None = None,
    n_clusters: Any = 3,
    truth: Any = None,
    *,
    channel_axis: ChannelAxis = "auto",
    mask: Any = None,
    spacing: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Run several methods on an image, and tabulate their scores.

    Parameters
    ----------
    image : array or ImageFile, or a list of them
        The scores of a list are averaged.
    methods : sequence of str, optional
        By default the ten of the thesis.
    n_clusters : int, "auto", or a sequence of them
        A method that sets its own number runs once.
    truth : array or ImageFile, optional
        The true class of each pixel; 0 is a class like any other. For a list of images, a list.
    channel_axis, mask, spacing
        As for `segment`. For a list of images, `mask` may be a list.
    **options
        As for `segment`. Each goes to the methods that take it.

    Returns
    -------
    pandas.DataFrame
        A row for each method and number of clusters. `best` names the columns in which a row is the best of those with
        as many clusters.
    """
    entries, images = plan(methods, n_clusters, options), image if _is_list_of_images(image) else [image]
    truths, masks = (_one_each(given, len(images), name) for given, name in ((truth, "truth"), (mask, "mask")))
    runs = (
        run_trials(one, entries, known, channel_axis, keep, spacing)
        for one, known, keep in zip(images, truths, masks, strict=True)
    )
    return score_table([[trial.row for trial in trials] for trials in runs])


def score_table(rows_by_image: Sequence[Sequence[Mapping[str, Any]]]) -> pd.DataFrame:
    """Average each run over the images on which a score is defined, and mark the best."""
    rows = pd.concat([pd.DataFrame(list(rows)) for rows in rows_by_image])
    scores = rows.drop(columns=list(_TEXT))
    table = scores if len(rows_by_image) == 1 else scores.groupby(level=0).mean()
    whole = [name for name in ("n_clusters", "clusters") if (table[name] % 1 == 0).all()]
    table, text = table.astype(dict.fromkeys(whole, int)), rows[list(_TEXT)].groupby(level=0)
    table.insert(0, "method", text["method"].first())
    table["vxb_kind"] = text["vxb_kind"].min()  # "fuzzy", unless no image had enough values for a fit
    table["best"] = _best_columns(table)
    table["images"] = len(rows_by_image)
    table["notes"] = text["notes"].agg(lambda notes: " ".join(dict.fromkeys(filter(None, notes))))
    return table


def scored_columns(table: pd.DataFrame) -> dict[str, Metric]:
    """Return the metric behind each column that holds one."""
    return {name: metric for name in table.columns if (metric := metric_named(name))}


def _best_columns(table: pd.DataFrame) -> list[str]:
    """Name, for each row, the columns in which it is the best.

    A row with no rival is best at nothing. Hard and fuzzy values of VXB do not compete.
    """
    marks = {}
    for name, metric in scored_columns(table).items():
        loss = {"lower": table[name], "higher": -table[name], "nearer 1": (table[name] - 1).abs()}[metric.better]
        rivals = loss.groupby([table["clusters"].round(), *([table["vxb_kind"]] if name == "vxb" else [])])
        marks[name] = np.isclose(loss, rivals.transform("min"), rtol=1e-9, atol=0) & (rivals.transform("size") > 1)
    return [" ".join(name for name, marked in marks.items() if marked[row]) for row in range(len(table))]


def _is_list_of_images(given: Any) -> bool:
    """Tell a list of images from one image that is written as nested lists."""
    if not isinstance(given, list | tuple) or not given:
        return False
    return all(item is None or isinstance(item, ImageFile) or getattr(item, "ndim", 0) > 1 for item in given)


def _one_each(given: Any, count: int, name: str) -> Sequence[Any]:
    """Return a value for each image, from a list of them or from one for all."""
    if not _is_list_of_images(given):
        return [given] * count
    if len(given) != count:
        raise InputError(f"There are {count} image(s), but {name} has {len(given)}. Give one for each.")
    return list(given)
