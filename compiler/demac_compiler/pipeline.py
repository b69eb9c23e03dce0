"""The compiler's stages in order. Only a build that the cache lacks imports this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from demac_runtime.accelerators import Accelerator, Synthesis
from demac_runtime.errors import Location
from demac_runtime.image import Image

from .backends.base import Backend, Libraries, MissingSymbols
from .codir import dot, structure, text
from .diagnostics import c_string, source_error
from .emission.calls import Calling
from .emission.program import Program, generate
from .frontend.lowering import Lowered, lower
from .passes import lint, passes_for, rewrite
from .preprocessor import Included


@dataclass(frozen=True)
class Compiled:
    """A program that has passed every check short of the link."""

    module: ModuleOp
    program: Program
    flags: Sequence[str]
    warnings: tuple[str, ...]
    functions: tuple[str, ...]
    roots: tuple[str, ...]
    accelerators: tuple[Accelerator, ...] = ()

    def optimised(self, backend: Backend) -> "Compiled":
        """Runs the machine's passes on the module, in place. Users still see the graph that they wrote."""
        passes = passes_for(is_fpga=backend.architecture.is_fpga, watch=backend.watch)
        if not rewrite(self.module, self.flags, passes, self.program.surveys):
            return self
        return self._regenerated()

    def synthesised(self, synthesis: Synthesis | None) -> "Compiled":
        """Builds the accelerators, and has the program call them. No pass may follow."""
        if synthesis is None or not any(procedure.accelerated for procedure in self.program.procedures):
            return self
        from . import hls  # other programs do not pay for Amaranth

        built = hls.synthesise(self.program, synthesis)
        accelerators, callings = tuple(each for each, _ in built), [calling for _, calling in built]
        return replace(self._regenerated(callings), accelerators=accelerators)

    def _regenerated(self, callings: Sequence[Calling] = ()) -> "Compiled":
        program = generate(self.module, self.flags, callings)
        pairs = zip(program.procedures, self.program.procedures, strict=True)
        procedures = tuple(replace(new, invokes=old.invokes, links=old.links) for new, old in pairs)
        return replace(self, program=replace(program, procedures=procedures))

    def stage(self, name: str) -> str:
        if name in ("codir", "optimised"):
            return text.to_text(self.module)
        if name == "dot":
            return dot.to_dot(self.module)
        if len(self.program.files) == 1:
            return self.program.files[0][1]
        banners = (f"// ======== {c_string(file)} ========\n{code}" for file, code in self.program.files)
        return "\n".join(banners)

    def link(self, backend: Backend, libraries: Libraries, folder: Path) -> Image:
        paths = [folder / f"unit{number}.c" for number in range(len(self.program.files))]
        for path, (_, code) in zip(paths, self.program.files, strict=True):
            path.write_text(code, encoding="utf-8")
        try:
            image = backend.link(paths, self.program.procedures, libraries, folder)
        except MissingSymbols as missing:
            machine = "the FPGA machine" if backend.architecture.is_fpga else "the CPU machine"
            raise self.program.missing(missing.names, machine) from None
        return replace(image, sent=self.program.sent, accelerators=self.accelerators)


def from_c(sources: Sequence[Included], flags: Sequence[str], entry: str | None = None) -> Compiled:
    return _finish(lower(sources, flags, entry), sources[0].file, flags)


def from_codir(source: str, file: str, flags: Sequence[str]) -> Compiled:
    return _finish(Lowered(text.from_text(source, file)), file, flags)


def _finish(lowered: Lowered, file: str, flags: Sequence[str]) -> Compiled:
    module = lowered.module
    if not structure.procedures(module):
        raise source_error(
            Location(file, 1),
            "the program defines no threaded procedure. Put `#pragma codir tp` before a `void` function "
            "whose last parameter is `codir_slot done`",
        )
    program = generate(module, flags)
    written = (plan for plan in program.plans if plan.op.origin is None)
    warnings = (*lowered.warnings, *(warning for plan in written for warning in lint.warnings(plan)))
    return Compiled(module, program, flags, warnings, lowered.functions, lowered.roots)
