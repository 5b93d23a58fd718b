import pytest

from tests.audit.plan import Plan


@pytest.fixture
def plan(scenario):
    return Plan(scenario)
