import numpy as np
import pytest
from scipy.special import expit

from napari_pixelclust.workspace.case.learning import fit_lesson


def case_with_a_new_kind(seed, share):
    """Cells of which the judge takes a kind of dirt for infected, and misses a kind of parasite."""
    rng = np.random.default_rng(seed)
    kinds = rng.choice(4, 2000, p=[0.97 - share, share, 0.015, 0.015])  # clean, infected, dirt, missed
    features = (rng.normal(size=(4, 32))[kinds] + rng.normal(0, 0.5, (2000, 32))).astype(np.float16)
    return features, np.array([-7, 5, 1.5, -1.5])[kinds] + rng.normal(0, 0.7, 2000), np.isin(kinds, (1, 3))


@pytest.mark.parametrize("share", [0.02, 0.7])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_verdicts_put_the_look_alikes_right_whatever_the_prevalence(seed, share):
    features, log_odds, truth = case_with_a_new_kind(seed, share)
    taught, others = np.split(np.argsort(abs(log_odds)), [20])
    lesson = fit_lesson(features, log_odds, taught, truth[taught], others, "v")
    before, after = (((log_odds + change > 0) != truth)[others].sum() for change in (0, lesson.correction(features)))
    assert before > 30
    assert after <= before / 5


def test_verdicts_that_agree_with_the_judge_turn_no_clear_call():
    features, log_odds, _ = case_with_a_new_kind(0, 0.02)
    taught, others = np.split(np.argsort(abs(log_odds)), [20])
    lesson = fit_lesson(features, log_odds, taught, log_odds[taught] > 0, others, "v")
    is_clear = abs(expit(log_odds) - 0.5) > 0.4
    np.testing.assert_array_equal((log_odds + lesson.correction(features) > 0)[is_clear], log_odds[is_clear] > 0)
