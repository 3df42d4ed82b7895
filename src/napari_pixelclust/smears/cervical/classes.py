"""The names and numbers in a Pap smear's result."""

CYTOPLASM, NUCLEUS = 1, 2
NUCLEI = "nuclei"
EPITHELIAL, INFLAMMATORY = "epithelial", "inflammatory"
RATIO, FRACTION = "nucleus_to_cytoplasm_ratio", "nucleus_fraction_of_cell"
ATYPIA, RELIABILITY, GUESSED = "atypia", "ratio_reliability", "border_guessed"
BORDER_SEEN = {GUESSED: False}  # the annotation of a cell whose border a person drew or accepted
DIAMETER_FIGURE = "usual_nucleus_diameter_px"
