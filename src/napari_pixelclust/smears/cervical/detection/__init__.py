"""Find the nuclei and the cytoplasm in a Pap smear."""
