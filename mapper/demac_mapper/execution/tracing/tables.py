"""Rewrites a module's IR: each stretch of a block, up to a call or its end, reports itself with a table."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from enum import IntEnum

from demac_compiler.hls.llvm.module import NAME

from ..operations import operation_of
from . import ir
from .control import deciders
from .ir import Frame, Instruction

_Action = IntEnum("_Action", "PLAIN LOAD STORE UPDATE COPY FILL CALL RETURN HIDDEN JUMP", start=0)

_SILENT = re.compile(r"@llvm\.(lifetime|dbg|assume|experimental|invariant|stack|prefetch|donothing|fake)")
_TRANSFER = re.compile(r"@(?:llvm\.)?mem(cpy|move|set)(\.|$)")
_FLAGS = re.compile(r"^((atomic|volatile|weak) )*")
_ORDERING = re.compile(r"( syncscope\(.*?\))?( (unordered|monotonic|acquire|release|acq_rel|seq_cst))+$")
_VALUE = re.compile(rf"([@%]{NAME}|-?\d+|null|undef|poison|(getelementptr|inttoptr|ptrtoint)\b.*)$")
_WORKER = "@codir_self"
_FRAME_WORDS, _FIRST_SLOT, _UNUSED = 3, 2, 1
_DECLARATIONS = (
    "declare void @demac_trace_enter(ptr, ptr, ptr) nounwind\n"
    "declare void @demac_trace_run(ptr, ptr, ptr) nounwind\n"
)


def instrumented(module: str, runtime: str | None = None) -> str:
    """Code from the folder `runtime`, and its worker's state, make no nodes, and only pass operands on."""
    places = ir.Places(module)
    tables: list[str] = []

    def rewritten(found: re.Match[str]) -> str:
        if re.search(r"\basm\b.*\n\s*unreachable", found[3]) and "naked" in module:
            return found[0]
        function = _Function(f"@demac.{len(tables)}", found[1], found[2], found[3], places, runtime)
        text = function.text()
        tables.append(function.tables())
        return text

    module = ir.FUNCTION.sub(rewritten, module)
    # They all write memory now.
    module = re.sub(r"(?m)^attributes .*", lambda line: re.sub(r"\bmemory\([^)]*\)", "", line[0]), module)
    module = re.sub(r"(?m)^(attributes #\d+ = \{)\s*\}", r'\1 "demac" }', module)
    return module + "\n" + _DECLARATIONS + "".join(tables)


class _Function:
    def __init__(
        self,
        prefix: str,
        head: str,
        name: str,
        body: str,
        places: ir.Places,
        runtime: str | None,
    ) -> None:
        self._prefix, self._head, self._name = prefix, head, name
        self._places, self._runtime = places, runtime
        self._into_worker: set[str | None] = set()
        self._blocks = ir.blocks_of(body)
        self._numbers = {label: number for number, label in enumerate(self._blocks, 1)}
        self._deciders = deciders({label: block[-1].labels for label, block in self._blocks.items()})
        parameters = [p for p in ir.parts(head[head.index(f"@{name}(") + len(name) + 2 :]) if p != "..."]
        self._widths = {ir.locals_in(each)[-1]: ir.width_of(each) for each in parameters}
        self._parameters = len(parameters)
        self._widths |= {i.name: i.width for block in self._blocks.values() for i in block if i.name}
        branches = [label for label, block in self._blocks.items() if len(block[-1].labels) > 1]
        # A block's name stands for its branch.
        self._slots = {name: n for n, name in enumerate([*self._widths, *branches], _FIRST_SLOT)}
        self._sites: list[tuple[int, str, tuple[Frame, ...]]] = []
        self._stretches: list[list[object]] = []
        self._most_seen = 1

    def text(self) -> str:
        blocks = [(label, [*self._block(label)]) for label in self._blocks]
        blocks[0][1][:0] = [
            f"  %demac.frame = alloca [{_FRAME_WORDS + _FIRST_SLOT + len(self._slots)} x i64], align 8",
            f"  %demac.seen = alloca [{self._most_seen} x i64], align 8",
            f"  call void @demac_trace_enter(ptr %demac.frame, ptr {self._prefix}, ptr @{self._name})",
        ]
        lines = [line for label, own in blocks for line in (*[f"{label}:"] * bool(label), *own)]
        return "\n".join([self._head, *lines, "}"])

    def tables(self) -> str:
        """The function's `struct function`, with its sites as JSON, and a table for each stretch."""
        sites = json.dumps(self._sites, separators=(",", ":"))
        quoted = sites.replace("\\", "\\5C").replace('"', "\\22")
        counts = (len(self._sites), _FIRST_SLOT + len(self._slots), self._parameters, 0, 0)
        lines = [
            f'{self._prefix}.sites = private constant [{len(sites) + 1} x i8] c"{quoted}\\00"',
            f"{self._prefix} = private global {{ ptr, i32, i32, i32, i32, i32 }} "
            f"{{ ptr {self._prefix}.sites, {', '.join(f'i32 {each}' for each in counts)} }}",
        ]
        for number, table in enumerate(self._stretches):
            words = ", ".join(f"i32 {each}" for each in table)
            lines.append(f"{self._prefix}.{number} = private constant [{len(table)} x i32] [{words}]")
        return "\n".join(lines) + "\n"

    def _block(self, label: str) -> Iterator[str]:
        block = self._blocks[label]
        phis = [each for each in block if each.opcode == "phi"]
        stack = next(filter(None, map(self._places.of, block[len(phis) :])), ())
        records: list[list[object]] = []
        seen = 0
        jump = next((each for each in block[-2:] if " musttail call " in each.text), None)
        for instruction in block:
            # Nothing may come between a jump and its `ret`.
            if (
                instruction.opcode == "phi"
                or _SILENT.match(instruction.callee)
                or (jump and instruction is block[-1])
            ):
                yield instruction.text
                continue
            stack = self._places.of(instruction) or stack
            action, watched, size = _access(instruction)
            is_last = action is _Action.CALL or instruction is block[-1]
            if self._is_hidden(instruction, stack) and action not in (_Action.CALL, _Action.RETURN):
                action, watched = _Action.HIDDEN, []
            if instruction is jump and self._runtime:
                action, watched = _Action.JUMP, []
            for operand in watched:
                yield from self._keep(operand, seen)
                seen += 1
            self._most_seen = max(self._most_seen, seen)
            is_branch = instruction is block[-1] and not instruction.name
            result = self._slots.get(label if is_branch else instruction.name or " ", _UNUSED)
            operands = self._operands(instruction, action)
            records.append([int(action), result, size, len(operands) // 2, *operands])
            callee = instruction.callee[1:] if instruction.callee.startswith("@") else instruction.callee
            operation = operation_of(instruction.opcode, instruction.rest.partition(", !")[0], callee)
            self._sites.append((operation, instruction.opcode, stack))
            if is_last:
                yield self._report(label, phis, records)
                phis, records, seen = [], [], 0
            yield instruction.text

    def _is_hidden(self, instruction: Instruction, stack: tuple[Frame, ...]) -> bool:
        if self._runtime is None:
            return False
        is_workers = _WORKER in instruction.rest or not self._into_worker.isdisjoint(
            ir.locals_in(instruction.rest)
        )
        if is_workers and instruction.opcode in ("call", "getelementptr"):
            self._into_worker.add(instruction.name)
        return is_workers or any(self._runtime in file for file, _, _ in stack[-1:])

    def _keep(self, operand: str, index: int) -> Iterator[str]:
        name = f"%demac.{len(self._sites)}.{index}"
        c_type, _, value = operand.partition(" ")
        yield f"  {name} = getelementptr i64, ptr %demac.seen, i32 {index}"
        if c_type == "i32":
            yield f"  {name}.wide = zext i32 {value} to i64"
            operand = f"i64 {name}.wide"
        yield f"  store {operand}, ptr {name}"

    def _operands(self, instruction: Instruction, action: _Action) -> list[int]:
        """Pairs of a slot and its bytes. A call's go by position."""
        if action is _Action.CALL:
            names = [
                (ir.locals_in(each) or [""])[-1] for each in (*instruction.arguments, instruction.callee)
            ]
        else:
            names = [name for name in dict.fromkeys(ir.locals_in(instruction.rest)) if name in self._widths]
        return [
            each
            for name in names
            for each in ((self._slots[name], self._widths[name]) if name in self._widths else (0, 0))
        ]

    def _report(self, label: str, phis: list[Instruction], records: list[list[object]]) -> str:
        rows: dict[str, dict[str | None, int]] = {}
        for phi in phis:
            for value, source in re.findall(rf"\[ (?:%({NAME})|[^%]*?), %({NAME}) \]", phi.rest):
                rows.setdefault(source, {})[phi.name] = self._slots.get(value or " ", 0)
        table: list[object] = [self._numbers[label], len(self._sites) - len(records), len(phis), len(rows)]
        table += [self._slots[phi.name or ""] for phi in phis]
        for source, row in rows.items():
            table += [self._numbers.get(source, 1), *(row.get(phi.name, 0) for phi in phis)]
        branches = [self._slots[self._blocks[each][-1].name or each] for each in self._deciders[label]]
        table += [len(branches), *branches, len(records), *(word for record in records for word in record)]
        self._stretches.append(table)
        name = f"{self._prefix}.{len(self._stretches) - 1}"
        return f"  call void @demac_trace_run(ptr %demac.frame, ptr {name}, ptr %demac.seen)"


def _access(instruction: Instruction) -> tuple[_Action, list[str], object]:
    """What the tracer does for it, the typed values that it needs then, and the bytes that it accesses."""
    opcode, callee = instruction.opcode, instruction.callee
    if opcode in ("load", "store", "atomicrmw", "cmpxchg"):
        first, second, *_ = (_ORDERING.sub("", p) for p in ir.parts(_FLAGS.sub("", instruction.rest)))
        is_update = opcode not in ("load", "store")
        pointer = first[first.index("ptr ") :] if is_update else second
        if "addrspace" in pointer:
            return _Action.PLAIN, [], 0
        typed = second if is_update else first
        c_type = typed if opcode == "load" else _type_of(typed)
        size = f"ptrtoint (ptr getelementptr ({c_type}, ptr null, i32 1) to i32)"
        return _Action.UPDATE if is_update else _Action[opcode.upper()], [pointer], size
    if (transfer := _TRANSFER.match(callee)) and opcode == "call" and len(instruction.arguments) > 2:
        target, source, length = (f"{p.split()[0]} {_value_of(p)}" for p in instruction.arguments[:3])
        if transfer[1] == "set":
            return _Action.FILL, [target, length], 0
        return _Action.COPY, [target, length, source], 0
    if callee and not callee.startswith("@llvm."):
        return _Action.CALL, [f"ptr {callee}"], 0
    return _Action.RETURN if opcode == "ret" else _Action.PLAIN, [], 0


def _value_of(argument: str) -> str:
    found = _VALUE.search(argument)
    return found[1] if found else "zeroinitializer"


def _type_of(typed: str) -> str:
    """Of a type and a value."""
    depth = 0
    for index, character in enumerate(re.sub(r'"[^"]*"', lambda quoted: "_" * len(quoted[0]), typed)):
        depth += (character in "[({<") - (character in "])}>")
        if character == " " and not depth:
            return typed[:index]
    return typed
