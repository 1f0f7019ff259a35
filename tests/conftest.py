import gc
import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", deadline=None, max_examples=5000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# At Python's usual 700, the cycle collector traces each test's directories many times over.
gc.set_threshold(50_000)


def pytest_collection_finish():
    """The modules and the tests last for the whole run, so the collector need not trace them."""
    gc.freeze()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than the cores, since many tests spend their time waiting for a daemon or a browser."""
    return (os.cpu_count() or 1) + 1


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """``.ci/run`` installs all that the tests need, so under it a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("UD_FAIL_ON_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"skipped, and UD_FAIL_ON_SKIP is set: {report.longrepr}"
    return report


@pytest.fixture
def anyio_backend():
    return "asyncio"
