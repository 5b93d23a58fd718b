"""Writers of other programs' records, with a method for each kind. Times are minutes from the scenario's start."""
