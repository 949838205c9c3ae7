import pytest

from harness.browser import chromium


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must end before other tests."""
    with chromium() as started:
        yield started
