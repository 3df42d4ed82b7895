"""The calls that the judge can make on a cell, in the order of its outputs."""

CLEAN, RING, TROPHOZOITE, SCHIZONT, GAMETOCYTE, WHITE_CELL, DEBRIS = range(N_CALLS := 7)
STAGE_CALLS = [RING, TROPHOZOITE, SCHIZONT, GAMETOCYTE]  # in the order of `STAGES`
