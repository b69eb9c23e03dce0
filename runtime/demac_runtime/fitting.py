"""Fitting a program's accelerators into a machine: how many copies of each, and which queue is whose."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .accelerators import MAX_UNITS, Accelerator
from .errors import LimitError, TargetError, listing, suggest


class _Unsaid(str):
    """A key's default, which is equal to the same value that a user gives, but can be told from it."""


DEFAULT_COPIES: str = _Unsaid("1")


@dataclass(frozen=True)
class Queue:
    """An accelerator that a machine has, as its directory lists it. The copies share one queue of calls."""

    digest: str
    copies: int
    megahertz: int


@dataclass(frozen=True)
class Fitting:
    """An accelerator that a machine is built with."""

    accelerator: Accelerator
    copies: int = 1

    @property
    def queue(self) -> Queue:
        return Queue(self.accelerator.digest, self.copies, self.accelerator.megahertz)


def checked_copies(text: str) -> str:
    """The value of the key `copies`, in its shortest form. Raises `ValueError` with what is expected."""
    return "+".join(f"{name}:{count}" if name else str(count) for name, count in _counts(text).items())


def _counts(text: str) -> dict[str, int]:
    """The number that has no name is for all the procedures that are not named."""
    counts: dict[str, int] = {}
    for item in text.split("+"):
        match = re.fullmatch(r"\s*(?:(\w+)\s*:\s*)?([0-9]{1,9})\s*", item)
        if not match or not 1 <= int(match[2]) <= MAX_UNITS or (match[1] or "") in counts:
            raise ValueError(
                f"a whole number from 1 to the limit of {MAX_UNITS}, or one for each procedure, as in "
                "`gemm32:2+fir:3`"
            )
        counts[match[1] or ""] = int(match[2])
    return counts


def fit(accelerators: Sequence[Accelerator], copies: str, own: str = "") -> tuple[Fitting, ...]:
    """A program's accelerators, with as many copies as the key `copies` asks for, or else its `own`."""
    copies = own if own and isinstance(copies, _Unsaid) else copies
    counts, names = _counts(copies), [accelerator.name for accelerator in accelerators]
    if unknown := [name for name in counts if name and name not in names]:
        raise TargetError(
            f"`copies` names `{unknown[0]}`, which is not one of the program's accelerators; it has "
            f"{listing(names)}.{suggest(unknown[0], names)}"
        )
    fittings = tuple(Fitting(each, counts.get(each.name, counts.get("", 1))) for each in accelerators)
    if (units := sum(fitting.copies for fitting in fittings)) > MAX_UNITS:
        raise LimitError(
            f"the machine would have {units} accelerators, copies included, and the limit is {MAX_UNITS}"
        )
    return fittings


def queue_numbers(accelerators: Sequence[Accelerator], queues: Sequence[Queue]) -> list[int | None]:
    """Each accelerator's queue, if it has one. Those with the same hardware share one only if they must."""
    numbers: list[int | None] = []
    for accelerator in accelerators:
        alike = [number for number, queue in enumerate(queues) if queue.digest == accelerator.digest]
        numbers.append(min(alike, key=numbers.count, default=None))
    return numbers
