"""The panels that only the ralph family's runs have, or have more in."""
