"""The past of a run: rebuilt files, replay, the timeline and its figures."""
