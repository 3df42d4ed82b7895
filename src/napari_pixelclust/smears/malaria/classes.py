"""The names and numbers in a thin film's result."""

RED_CELL, PARASITE, WHITE = 1, 2, 3
PARASITES, PARASITE_TABLE = "parasites", "parasite_table"
DIAMETER_FIGURE = "cell_diameter_px"
STAGES = ("ring", "trophozoite", "schizont", "gametocyte")
