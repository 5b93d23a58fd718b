"""RalphHarness and smart-ralph spec runs. Parsers and rules are pure; `load` alone reads the disk."""
