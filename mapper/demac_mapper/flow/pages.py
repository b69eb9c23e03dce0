"""A report as text: a short summary for the terminal, and a Markdown page with every loop."""

from __future__ import annotations

import re

from .report import GroupReport, LoopReport, Report


def seconds_text(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def summary(report: Report) -> str:
    """The kernels, and the hot loops that have stayed."""
    lines, kernels = [], report.kernels
    tasks = {task.kernel for group in report.groups if group.moved for task in group.tasks if task.kernel}
    for loop in (each for each in report.loops if each.kernel not in tasks):
        if loop.design is not None:
            cycles = f", {loop.cycles:,} cycles" if loop.cycles is not None else ""
            speed = f": {_gain(loop)} the host's speed" if loop.gain else ""
            lines.append(f"{loop.file}:{loop.line}: on the {loop.design}{speed}{cycles}")
        elif not report.seconds:
            lines.append(f"{loop.file}:{loop.line}: {'not ' * (not loop.parallel)}parallel: {loop.reason}")
        elif (
            loop.placed == "host"
            and loop.seconds >= 0.05 * report.seconds > 0
            and not loop.why.startswith("it stays")
        ):
            why = loop.reason if loop.why == "it is not parallel" else loop.why
            lines.append(f"{loop.file}:{loop.line}: stays on the host: {why}")
    lines += [line for group in report.groups if group.tasks for line in _group(group)]
    names = {*tasks, *(each.kernel for each in kernels)}
    parallel = sum(loop.parallel for loop in report.loops)
    counts = f"{_count(len(report.loops), 'loop')}, {parallel} parallel, {_count(len(names), 'kernel')}"
    return "\n".join([*lines, f"{counts} on {report.target}. {_times(report)}".rstrip(), *_closing(report)])


def markdown(report: Report) -> str:
    lines = [f"# Mapping for `{report.target}`", "", _times(report), "", *_closing(report), ""]
    lines += ["| loop | function | host time | parallel | reason | placed | why | gain |", "|---" * 8 + "|"]
    for loop in report.loops:
        cells = (
            _literal(f"{loop.file}:{loop.line}"),
            _literal(loop.function),
            seconds_text(loop.seconds) if loop.entries else "",
            "yes" if loop.parallel else "no",
            _prose(loop.reason),
            _prose(loop.design or loop.placed),
            _prose(loop.why),
            _gain(loop) if loop.gain else "",
        )
        lines.append(f"| {' | '.join(cells)} |")
    lines += ["", "## Groups of tasks", ""] * bool(report.groups)
    for head, *tasks in map(_group, report.groups):
        lines += [f"- {_prose(head)}", *(f"  - {_prose(each.strip())}" for each in tasks)]
    return "\n".join(lines) + "\n"


def _group(group: GroupReport) -> list[str]:
    place = f"{group.file}:{group.line}" + f"-{group.last_line}" * (group.last_line not in (None, group.line))
    if not group.moved:
        return [f"{place}: not a group of tasks: {group.why}"]
    cycles = f", {group.cycles:,} cycles" if group.cycles is not None else ""
    lines = [
        f"{place}: a group of {_count(len(group.tasks), 'task')}: {_gain(group)} the host's speed{cycles}"
    ]
    for number, task in enumerate(group.tasks):
        after = f", after {', '.join(str(each + 1) for each in task.after)}" * bool(task.after)
        lines.append(f"  task {number + 1}, line {task.line}{after}: on the {task.design or task.placed}")
    return lines + [f"  line {line}: on the host meanwhile" for line in group.beside]


def _closing(report: Report) -> list[str]:
    return [*filter(None, [report.resources]), report.check]


def _times(report: Report) -> str:
    if not report.seconds:
        return ""
    basis = "modelled on a 650 MHz Cortex-A9" if report.modelled else "measured"
    after = f", and {seconds_text(report.mapped_seconds)} with its kernels' times" * (
        report.mapped_seconds != report.seconds
    )
    return f"The run takes {seconds_text(report.seconds)} on the host ({basis}){after}."


def _gain(loop: LoopReport | GroupReport) -> str:
    return f"{loop.gain or 0:.2f}x"


def _count(number: int, word: str) -> str:
    return f"{number:,} {word}{'s' * (number != 1)}"


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!])", r"\\\1", " ".join(text.split()))


def _prose(text: str) -> str:
    """Code between backquotes stays code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    code = ["`" + " ".join(part.split()).replace("|", "\\|") + "`" for part in parts]
    return "".join(
        code[n] if n % 2 else re.sub(r"([\\`*_\[\]<>|&!])", r"\\\1", part.replace("\n", " "))
        for n, part in enumerate(parts)
    )
