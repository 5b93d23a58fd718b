"""Any run that works through tasks. Nothing here names a format; `format.py` is the place to start."""
