"""`LoadedImage`: an image in the machine, from one reset to the next."""

from demac_runtime.errors import Location
from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.records import RUNS
from demac_runtime.fpga.registers import Register
from demac_runtime.image import Image, Procedure

from ..spans import Spans
from .blocks import machine_block
from .bridge import SharedBuffer
from .counters import Counters
from .plan import Plan
from .schedulers import Scheduler


class LoadedImage:
    """Loads an image into a stopped machine. The first launch enables it.

    The driver stops the machine whenever its last run ends. That takes back the frames and the heap that
    failed runs leave behind. Until then no later run may be blamed for those frames, so a failed run's
    number is `untidy`, and not used again until its frames are listed as `abandoned`.
    """

    def __init__(self, scheduler: Scheduler, image: Image, plan: Plan) -> None:
        self.scheduler, self.image, self.plan = scheduler, image, plan
        self.device = device = scheduler.device
        self.blocks = Spans(plan.blocks, SharedBuffer.LINE)
        self.counters = Counters(device)
        self.untidy: set[int] = set()
        self.abandoned: set[int] = set()
        self.offsets = {name.removeprefix("codir_"): address - GLOBAL for name, address in image.symbols}
        self._tasks = {address - GLOBAL: index for index, address in enumerate(image.tasks)}

        start = bytearray(image.code[: self.offsets["globals"]].ljust(self.offsets["globals"], b"\0"))
        block = machine_block(device, plan) + scheduler.load(image, plan)
        start[self.offsets["machine"] : self.offsets["machine"] + len(block)] = block
        device.write(0, bytes(start))
        self.reset_globals()
        for register, value in (
            (Register.WRITABLE, self.offsets["writable"]),
            (Register.STACK_TOP, plan.stack_top),
            (Register.DONE, (1 << RUNS) - 1),
        ):
            device[register] = value

    def reset_globals(self) -> None:
        start, end = self.offsets["globals"], self.offsets["end"]
        self.device.write(start, self.image.code[start:], end - start)

    def task_at(self, code: int) -> int | None:
        """The index of the task whose code is at an offset, unless it is the firmware's."""
        return self._tasks.get(code)

    def started_by(self, code: int) -> Procedure | None:
        """The procedure whose start task is at an offset."""
        task = self.task_at(code)
        return next((procedure for procedure in self.image.procedures if procedure.task == task), None)

    def line_at(self, code: int) -> Location | None:
        return self.image.line_at(GLOBAL + code)
