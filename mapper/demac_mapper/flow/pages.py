"""A report as text: a short summary for the terminal, and a Markdown page with every loop."""

from __future__ import annotations

import re

from .report import LoopReport, Report


def seconds_text(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def summary(report: Report) -> str:
    """The kernels, and the hot loops that have stayed."""
    lines, kernels = [], report.kernels
    for loop in report.loops:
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
    parallel = sum(loop.parallel for loop in report.loops)
    counts = f"{_count(len(report.loops), 'loop')}, {parallel} parallel, {_count(len(kernels), 'kernel')}"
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
    return "\n".join(lines) + "\n"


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


def _gain(loop: LoopReport) -> str:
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
