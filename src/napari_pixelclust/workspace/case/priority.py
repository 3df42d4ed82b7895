"""Which cells a reader should see: the most useful first, and the unusual ones by kind."""

import numpy as np

from ...core.arrays import Array, Indices
from ...segmentation.pipeline import segment
from ...smears.verdicts import matches
from .state import CaseState

_MAX_UNUSUAL, _MIN_UNUSUAL = 400, 60
_UNUSUAL_CHANCE = 0.01  # of being positive
_CELLS_A_KIND, _MAX_KINDS = 10, 16
_COMPONENTS = 8
_POSITIVE_DOUBT = 3  # the figure rests on the few positive calls, so their log odds are divided by this


def most_useful(state: CaseState) -> Indices:
    """Order the rows that have no verdict yet: by the analysis's rank, or else the likeliest to be wrong first."""
    table, triage = state.table, state.analysis.triage
    rows = np.flatnonzero(state.counted & ~state.decided)
    if not triage:
        return rows[np.argsort(table["confidence"].to_numpy()[rows], kind="stable")]
    if triage.rank:  # a lesson may bring a cell forward, but must not hide one that the analysis ranked high
        order = np.minimum(table[triage.rank].to_numpy(), state.pool.table[triage.rank].to_numpy())
    else:
        log_odds = triage.log_odds(table)
        order = np.maximum(log_odds / _POSITIVE_DOUBT, -log_odds)
    return rows[np.lexsort([order[rows], ~triage.counts(table)[rows]])]


def positives(state: CaseState) -> Indices:
    """Order the rows that count as positive: by the analysis's rank, or else the doubtful ones first."""
    if not (triage := state.analysis.triage):
        return np.empty(0, int)
    table = state.table
    rows = np.flatnonzero(state.counted & matches(table, triage.positive) & triage.counts(table))
    return rows[np.argsort(table[triage.rank or "confidence"].to_numpy(float)[rows], kind="stable")]


def look_alikes(state: CaseState) -> list[Indices]:
    """Cluster the unusual cells that have no verdict by their features, the largest kind first.

    Within a kind, the rows are in order of their distance from its centre.
    """
    triage, features = state.analysis.triage, state.pool.features
    if not triage or features is None:
        return []
    rows = most_useful(state)
    rows = rows[~np.isnan(features[rows, 0]) & triage.counts(state.table)[rows]]
    if not triage.rank:
        log_odds = triage.log_odds(state.table)[rows]
        rows = rows[np.argsort(-log_odds, kind="stable")][
            : max(_MIN_UNUSUAL, (log_odds > np.log(_UNUSUAL_CHANCE)).sum())
        ]
    if len(rows := rows[:_MAX_UNUSUAL]) < 2:
        return [rows] * len(rows)
    points = _principal_components(features[rows].astype(float))
    count = int(np.clip(len(rows) // _CELLS_A_KIND, 2, _MAX_KINDS))
    result = segment(points[:, None], n_clusters=count, channel_axis=-1, outliers="keep")
    kinds = result.labels[:, 0] - 1
    order = np.argsort(np.linalg.norm(points - result.centers[kinds], axis=1), kind="stable")
    return sorted((rows[order[kinds[order] == kind]] for kind in np.unique(kinds)), key=len, reverse=True)


def _principal_components(points: Array) -> Array:
    centred = points - points.mean(axis=0)
    return np.asarray(centred @ np.linalg.svd(centred, full_matrices=False)[2][:_COMPONENTS].T, np.float32)
