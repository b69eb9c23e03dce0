"""What the compiler asks of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from demac_runtime.image import Architecture, Image, Procedure

INCLUDE = Path(__file__).parents[1] / "include"
"""The headers of the front ends, which every machine has."""

SEMANTIC_FLAGS = (
    "-std=gnu11",
    "-fsigned-char",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-delete-null-pointer-checks",
)
"""What makes a program mean the same on every machine."""


@dataclass(frozen=True)
class Libraries:
    """The `-l` names and `-L` folders of a program. A `hosted` one also gets what runs host code."""

    names: tuple[str, ...] = ()
    folders: tuple[Path, ...] = ()
    hosted: bool = False


class MissingSymbols(Exception):
    """The program uses names that neither it nor the machine defines. The caller knows where."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(", ".join(names))
        self.names = tuple(names)


class Backend(ABC):
    """One architecture's compiler settings and link step. Importing and creating one is cheap."""

    def __init__(self, architecture: Architecture, watch: str = "") -> None:
        self.architecture, self.watch = architecture, watch

    @abstractmethod
    def clang_flags(self) -> list[str]:
        """Flags with which `zig clang` and libclang see C as this machine does.

        They hold the target, `SEMANTIC_FLAGS`, and `-isystem` for every header that the machine provides:
        the C library's, `<codir.h>`, `<codir_abi.h>` and `<codir_machine.h>`.
        """

    @abstractmethod
    def fingerprint(self, libraries: Libraries) -> str:
        """A cache key for all that `link` reads besides the sources and the compiler's own code."""

    @abstractmethod
    def link(
        self, sources: Sequence[Path], procedures: tuple[Procedure, ...], libraries: Libraries, folder: Path
    ) -> Image:
        """Compiles generated C files, links them with the machine's runtime, and uses `folder` for scratch.

        Raises `MissingSymbols` for undefined names.
        """
