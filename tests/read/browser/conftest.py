from functools import partial

import pytest

from tests.support.programs import require


@pytest.fixture
def browser_on():
    """Settings for a real Chromium, with time to spare on a busy machine."""
    return {
        "BROWSER_ENABLED": "true",
        "BROWSER_PATH": require("chromium", "apt install chromium"),
        "BROWSER_TIMEOUT_SECONDS": 60,
        "TOOL_TIMEOUT_SECONDS": 120,
    }


@pytest.fixture
def browsing(connect, browser_on):
    return partial(connect, **browser_on)
