"""The ralph family. `parse/` turns text into values, `rules/` judges them, and `format.py` joins it all."""
