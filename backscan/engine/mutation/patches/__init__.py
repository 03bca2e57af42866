"""The forms of patch. None modifies its input: the result shares whatever did not change."""
