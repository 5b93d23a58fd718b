"""superpowers: a controller, which sends out an implementer and then a reviewer for each task."""
