"""Prints requirements for `make test-lowest`: each dependency of the product at its declared lower bound."""

import tomllib
from pathlib import Path

TEST_TOOLS = ("hypothesis>", "pytest>", "pytest-timeout>", "pytest-xdist>")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["desktop"]):
    print(requirement.partition(",")[0].replace(">=", "=="))
print(*(tool for tool in extras["dev"] if tool.startswith(TEST_TOOLS)), sep="\n")
