"""The library can be called from several threads at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import (
    THREE_WAYS,
    one,
)

import thermosat


@pytest.mark.parametrize(
    "config", ["smt-bv@pysmt-z3", "smt-levels", "asp", "auto:logic=false,opening=0,budget=1"]
)
def test_the_library_is_safe_from_threads(config):
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(lambda _: thermosat.solve(one(THREE_WAYS), config, limit=None), range(24))
        )
    assert all(result.complete for result in results)
    assert {result.count for result in results} == {3}
