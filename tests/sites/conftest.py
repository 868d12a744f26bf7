import pytest


@pytest.fixture
async def web(library):
    async with library() as opened:
        yield opened
