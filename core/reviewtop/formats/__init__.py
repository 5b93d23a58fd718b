"""The only place that names a harness's files."""
