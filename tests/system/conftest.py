"""Lets `-k with_NAME` choose the tests that use a fixture, so that a split file still sets it up only once."""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.extra_keyword_matches.update(f"with_{name}" for name in item.fixturenames)
