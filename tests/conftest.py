"""Machines that the tests share, since a simulator takes a while to build."""

import pytest

import demac


@pytest.fixture(scope="session")
def machines():
    """Opens a target once for the whole session."""
    opened = {}

    def machine(target):
        if target not in opened:
            opened[target] = demac.connect(target)
        return opened[target]

    yield machine
    for connection in opened.values():
        connection.close()
