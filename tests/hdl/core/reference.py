"""What a task should do, according to Unicorn. Only the custom instructions are modelled here."""

import ctypes
import struct
from dataclasses import dataclass, field

import unicorn
from unicorn import riscv_const

from demac_runtime.fpga.addresses import CODE_BITS, FUSED_VECTOR, GLOBAL
from demac_runtime.fpga.records import Op
from tests.hdl.core import isa, space
from tests.hdl.ports import byte_mask

X0 = riscv_const.UC_RISCV_REG_X0
_MODELLED = (isa.OP_FP, isa.SCHEDULE, isa.SERVICE, isa.ATOMIC, isa.FENCE)


@dataclass(frozen=True)
class Effect:
    """Something that shows outside the core. `data` has only the bytes that are written."""

    op: Op
    address: int = 0
    data: int = 0
    mask: int = 0

    def __repr__(self):
        return f"{Op(self.op).name} {self.address:#x} {self.data:#x} {self.mask:04b}"


def stored(address, word, mask):
    return Effect(Op.STORE, address & -4, word & byte_mask(mask), mask)


@dataclass
class Trace:
    """`own` has the stores to the core's scratchpad, and `sent` what leaves the core.

    For each of the former, `barriers` says how many of the latter lie before the last fence, and before the
    end of the last atomic. `stops` are the lengths of both at which the task is not shielded.
    """

    own: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    barriers: list = field(default_factory=list)
    stops: set = field(default_factory=set)
    memory: dict = field(default_factory=dict)


def _emulator():
    return unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)


class FloatingPoint:
    """Zfinx by way of the F extension: operands are moved into its registers, and results out."""

    def __init__(self):
        self._emulator, self._routines = _emulator(), {}
        self._emulator.mem_map(0, space.PAGE)
        self._emulator.reg_write(riscv_const.UC_RISCV_REG_MSTATUS, 0x6000)

    def compute(self, funct7, funct3, rs2, a, b):
        word = isa.r_type(isa.OP_FP, funct3, 7, 5, rs2 if isa.FLOATING[funct7][1] else 6, funct7)
        if word not in self._routines:
            self._routines[word] = 32 * len(self._routines)
            moves = [isa.r_type(isa.OP_FP, 0, number, number, 0, 0x78) for number in (5, 6)]
            back = isa.NOP if funct7 in isa.INTEGER_RESULTS else isa.r_type(isa.OP_FP, 0, 7, 7, 0, 0x70)
            self._emulator.mem_write(self._routines[word], struct.pack("<4I", *moves, word, back))
        self._emulator.reg_write(X0 + 5, a)
        self._emulator.reg_write(X0 + 6, b)
        self._emulator.emu_start(self._routines[word], self._routines[word] + 16)
        return self._emulator.reg_read(X0 + 7)


class Reference:
    """`code` maps offsets in global memory to instructions."""

    def __init__(self):
        self.code, self._space, self._floating = {}, space.Space(), FloatingPoint()
        self._emulator = emulator = _emulator()
        emulator.mem_map(GLOBAL, 1 << CODE_BITS)
        for base, page in self._space.pages.items():
            emulator.mem_map_ptr(
                base, space.PAGE, unicorn.UC_PROT_ALL, ctypes.addressof(ctypes.c_char.from_buffer(page))
            )
        emulator.hook_add(unicorn.UC_HOOK_CODE, self._step)
        emulator.hook_add(unicorn.UC_HOOK_MEM_WRITE, self._store)
        emulator.hook_add(unicorn.UC_HOOK_MEM_READ, self._load, begin=space.REMOTE, end=space.DOORBELL)

    def place(self, start, words):
        for offset, word in zip(range(start, start + 4 * len(words), 4), words, strict=True):
            self.code[offset] = word
            if isa.kind(word) is None or word & 127 in _MODELLED:
                word = isa.NOP
            elif word & 127 in isa.FUSED:
                word = isa.jal(isa.TP, FUSED_VECTOR - offset)
            self._emulator.mem_write(GLOBAL + offset, struct.pack("<I", word))

    def run(self, task, memory):
        """Up to the task's end, or to the instruction at which it faults or spins."""
        self._space.copy(memory)
        self._task, self._trace, self._allocated = task, Trace(), 0
        self._shielded, self._fenced, self._atomic = False, 0, 0
        self._emulator.reg_write(X0 + isa.A0, task.pointer)
        self._emulator.reg_write(X0 + isa.SP, space.OWN + space.STACK_TOP)
        self._emulator.emu_start(GLOBAL + task.code, 0)
        self._trace.memory = self._space.contents()
        return self._trace

    def _step(self, emulator, address, *_):
        trace, word = self._trace, self.code[address - GLOBAL]
        if not self._shielded:
            trace.stops.add((len(trace.own), len(trace.sent)))
        if address - GLOBAL == self._task.last:
            emulator.emu_stop()
            return
        if word & 127 in _MODELLED:
            result, rd = self._model(word), isa.fields(word)[2]
            if result is not None and rd:
                emulator.reg_write(X0 + rd, result)

    def _model(self, word):
        opcode, funct3, _, rs1, rs2, funct7 = isa.fields(word)
        a, b = (self._emulator.reg_read(X0 + number) for number in (rs1, rs2))
        sent, address = self._trace.sent, a + isa.store_offset(word) & isa.WORD
        if opcode == isa.OP_FP:
            return self._floating.compute(funct7, funct3, rs2, a, b)
        if opcode == isa.ATOMIC:
            sent.append(Effect(Op.ADD + funct3, a, b))
            self._atomic = len(sent)
            return self._space.atomic(Op.ADD + funct3, a, b)
        if opcode == isa.FENCE:
            self._fenced = len(sent)
        elif opcode == isa.SCHEDULE:
            sent.append(Effect(funct3, address, b))
            if funct3 >= Op.END:
                self._emulator.emu_stop()
        elif funct3 == isa.SHIELD:
            self._shielded = address & 1
        else:
            self._allocated += 1
            if self._allocated <= self._task.cells:
                return space.OWN + space.cell(self._allocated - 1)
            sent.append(Effect(Op.ALLOCATE))
            return space.pooled(self._allocated - 1)
        return None

    def _store(self, emulator, access, address, size, value, _):
        effect = stored(address, value << 8 * (address % 4), (1 << size) - 1 << address % 4)
        if address & -space.PAGE == space.OWN:
            self._trace.own.append(effect)
            self._trace.barriers.append((self._fenced, self._atomic))
        else:
            self._trace.sent.append(effect)

    def _load(self, emulator, access, address, *_):
        self._trace.sent.append(Effect(Op.LOAD, address & -4))
