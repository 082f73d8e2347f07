from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from napari_simpa.run.blas import serial_blas


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_lasts_until_the_last_user_leaves():
    with threadpool_limits(2, "blas"), ExitStack() as first, ExitStack() as second:
        if threads() != {2}:
            pytest.skip("this BLAS has no threads to limit")
        first.enter_context(serial_blas())
        second.enter_context(serial_blas())
        first.close()
        assert threads() == {1}
        second.close()
        assert threads() == {2}
