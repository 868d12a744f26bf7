import threading
from contextlib import ExitStack

import pytest

from tests.support.http import serving
from tests.support.web import article


@pytest.fixture
def serve(environment):
    with ExitStack() as stack:

        def start(name="searchwell", arguments=None, **overrides):
            return stack.enter_context(serving(environment(**overrides), name, arguments))

        yield start


@pytest.fixture
def release(site):
    """Pages of `site` that have no route of their own are held back until this is set."""
    event = threading.Event()
    site["*"] = lambda _: event.wait(60) and article("Worth the wait.")
    site["/robots.txt"] = ""
    yield event
    event.set()
