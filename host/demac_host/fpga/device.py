"""`Device`: the machine's registers, network and memory as operations."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from demac_runtime.errors import FaultError, ToolError
from demac_runtime.faults import Fault
from demac_runtime.fitting import Queue
from demac_runtime.fpga import addresses, records, registers
from demac_runtime.fpga.array_registers import ArrayRegister
from demac_runtime.fpga.records import MEMORY_STOP, POOL_STOP, Op
from demac_runtime.fpga.registers import CoreRegister, Counter, Register
from demac_runtime.image import Image

from .bridge import Bridge

# A request waits behind at most a few hundred accesses to memory.
_MOST_POLLS = 200_000
# Over a slow bridge, the machine gets through far more between two polls.
_LEAST_POLLS, _PATIENCE_SECONDS = 500, 5.0


class Unwanted(Exception):
    """Loading was given up halfway. See `Device.only_while`."""


@dataclass(frozen=True)
class FaultReport:
    """A fault as the registers gave it. A slice's has only a slot or a frame, as its `detail`."""

    core: int
    run: int
    fault: Fault
    detail: int
    task_code: int | None = None
    pc: int | None = None
    shielded: bool = False
    board: int = 0


class Device:
    """A machine that has been identified and given its global memory."""

    boards = 1

    def __init__(self, bridge: Bridge, *, memory: int, build_id: int | None) -> None:
        self.bridge = bridge
        self._killed = 0
        self._faults: list[FaultReport] = []
        self._constants = b""
        self._is_wanted: Callable[[], bool] = lambda: True
        if self[Register.IDENTITY] != registers.IDENTITY:
            raise ToolError("what answers on the bridge is not a demac machine")
        if self[Register.VERSION] != registers.VERSION:
            raise ToolError(
                f"the machine has version {self[Register.VERSION]} of the register map, and this demac "
                f"drives version {registers.VERSION}. Rebuild the machine"
            )
        self.build_id = self[Register.BUILD_ID]
        if build_id not in (None, self.build_id):
            raise ToolError(
                f"the machine has the build ID {self.build_id:08x}, not {build_id:08x}. Rebuild it"
            )
        shape = registers.SHAPE.unpack(self[Register.SHAPE])
        self.cores, self.scratchpad = shape["cores"], 1 << shape["scratchpad_bits"]
        self.floating, self.scheduled = bool(shape["floating"]), bool(shape["scheduled"])
        self.trace_depth = 1 << shape["trace_bits"] if shape["trace_bits"] else 0
        self.memory = self.spare = memory - memory % 64
        """`spare` is the part below the arrays that stay between runs."""

        self.stop()
        self._leave_array()
        self._buffer = bridge.allocate(self.memory)
        self.memory_address = self._buffer.address
        self._set_up()

    def fit(self, image: Image) -> None:
        """Gives the stopped machine an image's accelerators, if its bridge can."""
        if self.bridge.fit(image):
            self.build_id = self[Register.BUILD_ID]
            self._set_up()

    def _leave_array(self) -> None:
        """A board that has links may remember an earlier host's array."""
        if self.bridge.is_direct and self.bridge.read(ArrayRegister.LINKS.value.offset):
            for register, value in (
                (ArrayRegister.MEMBER, 0),
                (ArrayRegister.WIRED, 0),
                (ArrayRegister.TROUBLE, 255),
            ):
                self.bridge.write(register.value.offset, value)

    def _set_up(self) -> None:
        """Reads the directory of accelerators, and tells the machine where its memory is."""
        self.queues: list[Queue] = []
        for queue in range(self[Register.QUEUES]):
            first = registers.DIRECTORY + registers.DIRECTORY_STRIDE * queue
            low, high, shape = self.bridge.read_many([first, first + 4, first + 8])
            self.queues.append(Queue(f"{high:08x}{low:08x}", **registers.QUEUE.unpack(shape)))
        self[Register.MEMORY_BASE_HIGH], self[Register.MEMORY_BASE_LOW] = divmod(
            self._buffer.address, 1 << 32
        )
        self[Register.MEMORY_SIZE] = self.memory

    def __getitem__(self, register: Register) -> int:
        return self.bridge.read(register.value.offset)

    def __setitem__(self, register: Register, value: int) -> None:
        self.bridge.write(register.value.offset, value)

    def of_core(self, core: int, register: CoreRegister) -> int:
        return self.bridge.read(registers.core_base(core) + register.value.offset)

    def status(self) -> dict[str, int]:
        return registers.STATUS.unpack(self[Register.STATUS])

    def stop(self) -> None:
        """Resets the cores and the scheduler, and waits until nothing more will reach memory."""
        self[Register.ENABLE] = 0
        self[Register.KILL] = self[Register.WATCH] = self._killed = 0
        self._faults.clear()
        self._await("memory_busy")

    def set_killed(self, run: int, killed: bool) -> None:
        """While a run is killed, its tasks are stopped and dropped, and its faults are dismissed."""
        self._killed = self._killed & ~(1 << run) | killed << run
        self[Register.KILL] = self._killed

    def take_faults(self) -> list[FaultReport]:
        """The faults since the last call. Their runs have been killed."""
        self._collect_faults()
        faults, self._faults = self._faults, []
        return faults

    def counters(self, run: int) -> list[list[int]]:
        """Each core's wrapping `Counter`s for a run."""
        places = [8 * run * (counter is not Counter.PEAK_FRAMES) + counter for counter in Counter]
        bases = (registers.core_base(core) + registers.COUNTERS for core in range(self.cores))
        values = self.bridge.read_many([base + 4 * place for base in bases for place in places])
        return [values[start : start + len(places)] for start in range(0, len(values), len(places))]

    def run_cycles(self, run: int) -> int:
        words = self.bridge.read_many([registers.STAMPS + 16 * run + 4 * word for word in range(4)])
        return ((words[2] | words[3] << 32) - (words[0] | words[1] << 32)) % (1 << registers.STAMP_BITS)

    def request(self, op: Op, stop: int, address: int = 0, data: int = 0, run: int = 0) -> int | None:
        """Makes a request on the network, and gives its 64-bit reply, or None if it was refused."""
        self[Register.REQUEST_ADDRESS], self[Register.REQUEST_DATA] = address, data
        self[Register.REQUEST] = registers.REQUEST.pack(op=op, stop=stop, run=run)
        wanted = (Register.REPLY_LOW, Register.REPLY_HIGH)[: 1 + (op is Op.STEAL)]
        status, *reply = self._await("request_busy", *wanted)
        if registers.STATUS.unpack(status)["request_error"]:
            return None
        return sum(word << 32 * place for place, word in enumerate(reply))

    def enqueue(self, op: Op, task: int) -> None:
        """Launches or resumes a task, at the core that its pointer names."""
        fields = records.TASK.unpack(task)
        self.request(op, addresses.owner(fields["pointer"]), fields["pointer"], fields["code"], fields["run"])

    def settle(self) -> None:
        """Waits until every write that global memory has acknowledged can be read by the host."""
        if self.scheduled:
            self.request(Op.FLUSH, POOL_STOP)
        self.request(Op.FLUSH, MEMORY_STOP)

    def load(self, constants: bytes) -> None:
        """Puts what lies below WRITABLE in place, unless it is still there: no core can have changed it."""
        if constants != self._constants:
            self.write(0, constants)
            if not self._is_wanted():
                raise Unwanted
            self._constants = constants

    def write(self, offset: int, data: bytes = b"", size: int = 0) -> None:
        """Writes whole lines of global memory that the machine is not using. Zeros pad `data` to `size`."""
        if offset < len(self._constants):
            self._constants = b""
        stop = offset + max(size, len(data))
        self._buffer.array[offset : offset + len(data)] = memoryview(data)
        self._buffer.array[offset + len(data) : stop + -stop % self._buffer.LINE] = 0
        self._sync(self._buffer.flush, offset, stop)
        self[Register.FORGET] = 1  # the cores' caches do not see the host's stores

    def view(self, offset: int, size: int) -> memoryview:
        """A range of global memory as it is now. The view is good until the next write."""
        self._sync(self._buffer.invalidate, offset, offset + size)
        return self._buffer.array[offset : offset + size].data

    def read(self, address: int, size: int) -> bytes:
        """Reads at a core's address, in global memory or in a scratchpad."""
        offset, core = addresses.global_offset(address), addresses.owner(address)
        if offset is not None and offset + size <= self.memory:
            return bytes(self.view(offset, size))
        if core < self.cores and 0 <= address - addresses.scratchpad(core) <= self.scratchpad - size:
            skipped = address % 4
            words = (
                self.request(Op.LOAD, core, at) or 0 for at in range(address - skipped, address + size, 4)
            )
            return b"".join(word.to_bytes(4, "little") for word in words)[skipped : skipped + size]
        raise FaultError(f"bad address {address:#x}")

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 4), "little")

    def words(self, places: Iterable[int]) -> list[int]:
        return [self.word(address) for address in places]

    @contextmanager
    def only_while(self, is_wanted: Callable[[], bool]) -> Iterator[None]:
        """Inside, a long write or view is given up halfway once it is no longer wanted."""
        before, self._is_wanted = self._is_wanted, is_wanted
        try:
            yield
        finally:
            self._is_wanted = before

    def _sync(self, move: Callable[[int, int], None], start: int, stop: int) -> None:
        for at in range(start, stop, self._buffer.piece):
            if at > start and not self._is_wanted():
                break
            move(at, min(at + self._buffer.piece, stop))

    def _collect_faults(self) -> None:
        faulted = self[Register.FAULTED]
        for core in (core for core in range(self.cores) if faulted >> core & 1):
            for register in (CoreRegister.STATE, CoreRegister.SLICE_STATE):
                state = registers.STATE.unpack(self.of_core(core, register))
                run, shielded = state["run"], bool(state["shielded"])
                if not state["fault"] or (self._killed >> run & 1 and not shielded):
                    continue
                # A program that has gone astray can execute FAIL with any number.
                fault = Fault(state["fault"]) if state["fault"] <= max(Fault) else Fault.ILLEGAL_INSTRUCTION
                if register is CoreRegister.STATE:
                    names = (CoreRegister.FAULT_DETAIL, CoreRegister.TASK_CODE, CoreRegister.PC)
                    detail, code, pc = (self.of_core(core, name) for name in names)
                    self._faults.append(FaultReport(core, run, fault, detail, code, pc, shielded))
                else:
                    self._faults.append(
                        FaultReport(core, run, fault, self.of_core(core, CoreRegister.SLICE_DETAIL))
                    )
                self.set_killed(run, True)

    def _await(self, flag: str, *then: Register) -> list[int]:
        """Gives STATUS once the flag is clear, and what some other registers held just after."""
        offsets = [register.value.offset for register in (Register.STATUS, *then)]
        until = time.monotonic() + _PATIENCE_SECONDS
        for polls in range(1, _MOST_POLLS):
            values = self.bridge.read_many(offsets)
            if not registers.STATUS.unpack(values[0])[flag]:
                return values
            if polls > _LEAST_POLLS and time.monotonic() > until:
                break
            # A slice with a fault serves nobody until its run is killed.
            if polls % 16 == 0:
                self._collect_faults()
        raise ToolError(f"the machine does not answer: its status still shows `{flag}`")
