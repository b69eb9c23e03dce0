"""What the compiler says of a program's accelerators, as text."""

from collections.abc import Sequence

from demac_runtime.accelerators import Accelerator, Footprint, LoopReport

_COLUMNS = ("trips", "interval", "depth", "cycles")
_VARIES = "?"


def text(accelerators: Sequence[Accelerator]) -> str:
    if not accelerators:
        return "The program has no accelerators: none of its procedures is `on(accelerator)`.\n"
    return "\n".join("".join(f"{line}\n" for line in _lines(each)) for each in accelerators)


def _lines(accelerator: Accelerator) -> list[str]:
    cycles = "depend on the call" if accelerator.cycles is None else f"about {accelerator.cycles:,} a call"
    lines = [
        f"{accelerator.name}: accelerator {accelerator.digest}, for {accelerator.megahertz} MHz on an ECP5"
    ]
    for title, items in (
        ("cycles", [cycles]),
        ("footprint", [_footprint(accelerator.footprint)]),
        ("memories", accelerator.memories or ["none"]),
        ("operators", accelerator.operators or ["none"]),
    ):
        lines += [f"  {title * (not place):11}{item}" for place, item in enumerate(items)]
    return [*lines, "", *_table(accelerator.loops)] if accelerator.loops else lines


def _footprint(footprint: Footprint) -> str:
    counts = {
        "LUT": footprint.luts,
        "flip-flop": footprint.flip_flops,
        "block RAM": footprint.block_rams,
        "multiplier": footprint.multipliers,
    }
    return "about " + ", ".join(f"{count:,} {name}{'s' * (count != 1)}" for name, count in counts.items())


def _table(loops: Sequence[LoopReport]) -> list[str]:
    """A row for each loop, with its remarks below it."""
    outermost = min(loop.level for loop in loops)
    indents = ["  " * (loop.level - outermost) for loop in loops]
    rows = [("loop", *_COLUMNS), *(_row(loop, indent) for loop, indent in zip(loops, indents, strict=True))]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    head, *body = (
        "  " + "  ".join([name.ljust(first), *map(str.rjust, numbers, others)]) for name, *numbers in rows
    )
    lines = [head]
    for loop, indent, row in zip(loops, indents, body, strict=True):
        lines += [row, *(f"  {indent}  - {remark}" for remark in _remarks(loop))]
    if any(_VARIES in row[1:] for row in rows):
        lines.append(f"  ({_VARIES} depends on the call)")
    return lines


def _row(loop: LoopReport, indent: str) -> tuple[str, ...]:
    trips, cycles = (_VARIES if count is None else f"{count:,}" for count in (loop.trips, loop.cycles))
    interval = "-" if loop.interval is None else str(loop.interval)
    return f"{indent}{loop.location.file}:{loop.location.line}", trips, interval, str(loop.depth), cycles


def _remarks(loop: LoopReport) -> list[str]:
    lines = [
        str(each.line) if each.file == loop.location.file else f"{each.file}:{each.line}"
        for each in loop.flattened
    ]
    flattened = f"flattened with line{'s' * (len(lines) > 1)} {', '.join(lines)}"
    return [*[flattened] * bool(lines), *[f"limit: {loop.limit}"] * bool(loop.limit), *loop.notes]
