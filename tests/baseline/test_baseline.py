import json

import pytest

from tests.baseline.cases import CASES, DIGESTS, digest


@pytest.mark.parametrize("name", CASES)
def test_the_trajectories_are_those_of_the_baseline(name):
    """If the change is meant, run `python -m tests.baseline.cases`."""
    assert digest(name) == json.loads(DIGESTS.read_text("utf-8")).get(name)
