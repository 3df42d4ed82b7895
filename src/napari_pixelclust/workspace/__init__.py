"""What a user keeps: recipes, runs, cases and saved analyses. Nothing here needs napari or Qt."""
