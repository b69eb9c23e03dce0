"""`Provision`: what a machine does about the procedures that are `on(accelerator)`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from .accelerators import Synthesis
from .errors import TargetError
from .fitting import Queue
from .image import Image, Procedure


@dataclass(frozen=True)
class Provision:
    """`policy` is the target's key `accelerators`, and `megahertz` the clock to synthesise for, if any.

    A simulator `builds` itself anew with each image's accelerators. A `board` has the `queues` of its
    bitstream. A machine with an `obstacle` can have none, because of the key that this names.
    """

    policy: str = "off"
    megahertz: int = 0
    builds: bool = False
    queues: tuple[Queue, ...] = ()
    board: str = ""
    obstacle: str = ""

    @staticmethod
    def of_board(policy: str, board: str, queues: Sequence[Queue]) -> Provision:
        megahertz = queues[0].megahertz if queues and policy != "off" else 0
        return Provision(policy, megahertz, queues=tuple(queues), board=board)

    @property
    def synthesis(self) -> Synthesis | None:
        """How images for the machine are built."""
        return Synthesis(self.megahertz, strict=self.builds) if self.megahertz else None

    def check(self, image: Image, entry: Procedure) -> list[str]:
        """A warning for each accelerator that a run could call and would lack. `on` refuses such a run."""
        if self.policy == "off":
            return []
        digests = {queue.digest for queue in self.queues}
        fitted = {each.name for each in image.accelerators if self.builds or each.digest in digests}
        lacking = [each for each in _reached(image, entry, fitted) if each.accelerated]
        if lacking and self.policy == "on":
            raise TargetError(
                f"`accelerators=on` needs an accelerator for `{lacking[0].name}`, and {self._why(lacking[0])}"
            )
        return [
            f"{each.location}: warning: `{each.name}` runs on the cores, because {self._why(each)}"
            for each in lacking
        ]

    def _why(self, procedure: Procedure) -> str:
        if self.obstacle:
            return f"a machine with {self.obstacle} has no accelerators"
        if self.builds:
            return "it is `static`, and is built only as a part of the accelerators that invoke it"
        command = shlex.join(["demac", "build", procedure.location.file, "--board", self.board, "-o", "DIR"])
        return (
            f"the board's bitstream lacks its accelerator, as the source now has it. `{command}` builds one"
        )


def _reached(image: Image, entry: Procedure, fitted: set[str]) -> list[Procedure]:
    """The procedures that the cores could run. An accelerator holds those that it invokes."""
    names = [entry.name]
    for name in (name for name in names if name not in fitted):
        names += [callee for callee in image.procedure(name).invokes if callee not in names]
    return [image.procedure(name) for name in names if name not in fitted]
