"""Long steps announce themselves here, and whoever faces the user shows them."""

from collections.abc import Iterator
from contextlib import contextmanager

_steps: list[str] = []


@contextmanager
def step(text: str) -> Iterator[None]:
    """Marks the work inside as `text`, such as "Building the simulator"."""
    _steps.append(text)
    try:
        yield
    finally:
        _steps.remove(text)


def current() -> str | None:
    """The step that began last and is still going."""
    return next(iter(_steps[-1:]), None)
