"""Whole random programs, many to a source, with the calls to make and what each must give."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from .patterns import PATTERNS
from .procedures import Fork, Leaf, Owner, Scope
from .reference import Evaluation, Tally

_MOST_TPS = 600
"""A call gets less fuel until it is no larger than this."""


@dataclass(frozen=True)
class Case:
    entry: str
    arguments: dict
    outputs: dict
    tps: int
    codelets: int
    features: frozenset[str]


@dataclass(frozen=True)
class Batch:
    source: str
    cases: tuple[Case, ...]


def generate(seed, *, programs, calls):
    """Only odd seeds have big frames, since on the FPGA one of them makes every frame of an image big."""
    chance = Random(seed)
    made = [_Program(chance, f"program{number}", 3000 if seed % 2 else 16) for number in range(programs)]
    cases = tuple(program.case(chance) for _ in range(calls) for program in made)
    prelude = Path(__file__).with_name("prelude.h").read_text()
    return Batch("\n".join([prelude, *(_indented(program.c()) for program in made)]), cases)


class _Program:
    """Some have no globals, so that their runs can share a machine."""

    def __init__(self, chance, name, largest_frame):
        self._name, self._has_globals, self._pool_size = name, chance.random() < 0.6, 1
        callees = [f"{name}_tp{number}" for number in range(chance.randint(2, 4))]
        leaves = [f"{name}_leaf{number}" for number in range(2)]
        homes = ["span", "frame", "heap", *["global"] * 2 * self._has_globals]
        scope = Scope(chance, f"{name}_", callees, leaves, homes, largest_frame)
        self._procedures = {
            callee: Fork(scope, callee) if chance.random() < 0.15 else Owner(scope, chance.choice(PATTERNS))
            for callee in callees
        } | {leaf: Leaf(scope) for leaf in leaves}
        self._roots = callees

    def case(self, chance):
        root, x, fuel = chance.randrange(len(self._roots)), chance.getrandbits(32), chance.randint(80, 600)
        given = chance.randbytes(chance.randint(1, 64))
        while True:
            run, data, tally = Evaluation(self._procedures, tps=1, codelets=2), bytearray(given), Tally()
            value = run.invoke(self._roots[root], x, fuel, memoryview(data), tally)
            if run.tps <= _MOST_TPS:
                break
            fuel //= 2
        self._pool_size = max(self._pool_size, run.claimed)
        arguments = {"root": root, "x": x, "fuel": fuel, "size": len(given), "data": list(given)}
        outputs = {"data": list(data), "results": [value, tally.sum, tally.bits]}
        return Case(self._name, arguments, outputs, run.tps, run.codelets, frozenset(run.seen))

    def c(self):
        """Its global pool has room for the cases that have been made so far."""
        name, lines = self._name, []
        if self._has_globals:
            lines += [
                f"static uint8_t {name}_pool[{self._pool_size}];",
                f"static atomic_int {name}_pool_used;",
            ]
        lines += [f"static void {callee}(PARAMETERS);" for callee in self._procedures]
        for callee, procedure in self._procedures.items():
            lines += ["#pragma codir tp", f"static void {callee}(PARAMETERS)", "{", procedure.c(), "}"]
        roots = "\n".join(
            f"if (root == {number}) {root}(x, fuel, (Span){{data, size}}, &tally, results, finish);"
            for number, root in enumerate(self._roots)
        )
        entry = f"""#pragma codir tp inout(data[0:size]) out(results[0:3])
            void {name}(int root, uint32_t x, int fuel, int size, uint8_t *data, uint32_t *results,
                        codir_slot done)
            {{
                {"static " * self._has_globals}Tally tally = {{0}};
                #pragma codir cod id(start) dep(0, 0)
                {{
                    {roots}
                }}
                #pragma codir cod id(finish) dep(1, 0)
                {{
                    uint32_t words[] = {{tally.sum, tally.bits}};
                    SYNC_COPY(words, results + 1, 2, done);
                }}
            }}"""
        return "\n".join([*lines, entry])


def _indented(text):
    """Lays C out by its braces, for whoever has to read a failing program."""
    lines, depth = [], 0
    for line in filter(None, map(str.strip, text.splitlines())):
        hangs = bool(lines) and lines[-1].endswith(")") and lines[-1].lstrip().startswith(("if", "for"))
        lines.append("    " * (depth - line.startswith("}") + hangs) + line)
        depth += line.count("{") - line.count("}")
        lines += [""] * (line == "}" and not depth)
    return "\n".join(lines)
