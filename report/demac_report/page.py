"""A run as one self-contained page, and runs and programs as fragments for a notebook."""

import json
from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from demac_runtime import __version__
from demac_runtime.errors import RunError, size_text
from demac_runtime.image import Procedure
from demac_runtime.results import Run
from demac_runtime.trace import Trace

from . import graph, links
from .summary import Cost, capping_note, core_use, costs, time_text

_HERE = Path(__file__).parent
_COLOURS = ("#0b5394", "#d95f02", "#1b9e77", "#7570b3", "#e7298a", "#66a61e", "#e6ab02", "#a6761d")
_PACKET = "#555"
_MOST_ROWS = 20
_MOST_PRINTED = 4000


def page(outcome: Run | RunError, trace: Trace) -> str:
    rows = costs(trace)
    notes = {row.task: f"{row.count:,} in {time_text(row.total, trace.clock_hz)}" for row in rows}
    entry = trace.image.task(int(trace.tasks["task"][0]))[0].name if rows else "A run"
    warnings = [capping_note(trace)] * trace.capped
    if isinstance(outcome, RunError):
        warnings.insert(0, f"The run failed: {outcome}")
    figures = _figures(outcome) if isinstance(outcome, Run) else _trace_figures(trace)
    # A link is drawn like a core, and a packet like a task, with a number below those of tasks.
    packets = trace.transfers
    drawn = {
        "core": trace.cores + packets["link"],
        "task": -1 - packets["kind"],
        "start": packets["start"],
        "end": packets["end"],
    }
    kinds = {row.task: [row.name, _colour(rank)] for rank, row in enumerate(rows)}
    kinds |= {-1 - kind: [links.packet_name(kind), _PACKET] for kind in np.unique(packets["kind"]).tolist()}
    timeline = {
        "cores": trace.cores + len(trace.links),
        "names": [*trace.core_names, *links.names(trace)],
        "duration": trace.duration,
        "cycle": 1e9 / trace.clock_hz if trace.clock_hz else None,
        "kinds": kinds,
        **{name: trace.tasks[name].tolist() + more.tolist() for name, more in drawn.items()},
    }
    return Template((_HERE / "page.html").read_text(encoding="utf-8")).substitute(
        title=escape(f"{entry} on {trace.target}"),
        version=escape(__version__),
        warning="".join(f'<p class="warning">{escape(text)}</p>' for text in warnings),
        caveat="" if trace.clock_hz and not trace.image.watch else " Recording adds to every task's time.",
        figures="".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures.items()),
        cores=_table(
            ("core", "in tasks", ""),
            (
                (escape(name.removeprefix("core ")), f"{use:.0%}", _bar(use, _COLOURS[0]))
                for name, use in zip(trace.core_names, core_use(trace), strict=True)
            ),
        ),
        array=_array(outcome, trace) if trace.links else "",
        costs=_costs(trace, rows),
        graph=graph.draw(trace.image.procedures, notes),
        legend=graph.LEGEND,
        timeline=json.dumps(timeline, separators=(",", ":")).replace("<", "\\u003c"),
        script=(_HERE / "timeline.js").read_text(encoding="utf-8"),
    )


def run_fragment(run: Run) -> str:
    figures = _figures(run)
    outputs = (
        (escape(name), f"<code>{escape(_value_text(value))}</code>") for name, value in run.outputs.items()
    )
    printed = run.printed[:_MOST_PRINTED] + "…" * (len(run.printed) > _MOST_PRINTED)
    parts = [
        f"<p><b>Run on {escape(run.target)}</b></p>",
        _table(figures, [figures.values()]),
        _table(("output", "value"), outputs) * bool(run.outputs),
        f"<pre>{escape(printed)}</pre>" * bool(printed),
    ]
    if run.trace:
        parts += [f"<p>{capping_note(run.trace)}</p>" * run.trace.capped, _costs(run.trace, costs(run.trace))]
    return f"<div>{''.join(parts)}</div>"


def program_fragment(procedures: Sequence[Procedure]) -> str:
    def signature(procedure: Procedure) -> str:
        parameters = (f"{p.type.name} {'*' * p.pointer}{p.name}" for p in procedure.parameters)
        return f"<code>{escape(procedure.name)}({escape(', '.join(parameters))})</code>"

    def sections(procedure: Procedure) -> str:
        return escape(
            " ".join(f"{s.access.value}({s.text})" for p in procedure.parameters for s in p.sections)
        )

    rows = ((signature(p), sections(p), escape(f"{p.location.file}:{p.location.line}")) for p in procedures)
    # Jupyter strips an inline drawing from a notebook that it does not trust yet.
    drawing = b64encode(graph.draw(procedures, {}).encode(errors="replace")).decode()
    image = f'<img alt="codelet graph" style="background:#fff" src="data:image/svg+xml;base64,{drawing}">'
    picture = f'<div style="overflow:auto">{image}</div>'
    return f"<div>{_table(('procedure', 'sections', 'source'), rows)}{picture}<p>{graph.LEGEND}</p></div>"


def _array(outcome: Run | RunError, trace: Trace) -> str:
    """A run that failed has no counters, so only what the trace says is shown."""
    stats = outcome.stats if isinstance(outcome, Run) else None
    tasks = np.bincount(trace.tasks["core"] // (trace.cores // trace.boards), minlength=trace.boards)
    uses = np.reshape(core_use(trace), (trace.boards, -1)).mean(axis=1).tolist()
    boards = [[str(n), f"{tasks[n]:,}", f"{use:.0%}", _bar(use, _COLOURS[0])] for n, use in enumerate(uses)]
    ways = [
        [
            escape(name.removeprefix("link ")),
            f"{packets:,}",
            size_text(size),
            f"{use:.1%}",
            _bar(use, _PACKET),
        ]
        for name, (packets, size, use) in zip(links.names(trace), links.use(trace), strict=True)
    ]
    board_titles, link_titles = ["board", "tasks", "in tasks", ""], ["link", "packets", "size", "in use", ""]
    if stats and stats.boards and stats.links:
        board_titles += ["invokes borrowed", "times asked"]
        link_titles += ["damaged frames", "times resent"]
        for row, board in zip(boards, stats.boards, strict=True):
            row += [f"{board.borrowed:,}", f"{board.asked:,}"]
        for row, link in zip(ways, stats.links, strict=True):
            row += [f"{link.damaged:,}", f"{link.resent:,}"]
    hint = '<p class="hint">Polls, and requests for work, are not shown.</p>'
    return f"<h2>Boards</h2>{_table(board_titles, boards)}<h2>Links</h2>{_table(link_titles, ways)}{hint}"


def _figures(run: Run) -> dict[str, str]:
    stats = run.stats
    return {
        "time": time_text(1e9 * stats.seconds) if stats.cycles is None else f"{stats.cycles:,} cycles",
        "procedures": f"{stats.tps:,}",
        "codelets": f"{stats.codelets:,}",
        **(_trace_figures(run.trace) if run.trace else {}),
    }


def _trace_figures(trace: Trace) -> dict[str, str]:
    return {
        "work": time_text(trace.work, trace.clock_hz),
        "span": time_text(trace.span, trace.clock_hz),
        "parallelism": f"{trace.work / max(1, trace.span):,.1f}",
    }


def _costs(trace: Trace, rows: list[Cost]) -> str:
    def cells(rank: int, row: Cost) -> tuple[str, ...]:
        share, place = row.total / max(1, trace.work), f"{row.location.file}:{row.location.line}"
        times = (time_text(time, trace.clock_hz) for time in (row.total / row.count, row.longest, row.total))
        return (
            escape(row.name),
            escape(place),
            f"{row.count:,}",
            *times,
            f"{share:.0%}",
            _bar(share, _colour(rank)),
        )

    titles = ("codelet", "source", "firings", "mean", "longest", "total", "share", "")
    return _table(titles, (cells(*each) for each in enumerate(rows[:_MOST_ROWS])))


def _colour(rank: int) -> str:
    return _COLOURS[rank] if rank < len(_COLOURS) else "#888"


def _bar(share: float, colour: str) -> str:
    return f'<div style="width:{max(2, 160 * share):.0f}px;height:10px;background:{colour}"></div>'


def _table(titles: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Its cells are HTML."""
    head = "".join(f"<th>{title}</th>" for title in titles)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _value_text(value: object) -> str:
    return (
        np.array2string(value, threshold=16, separator=", ") if isinstance(value, np.ndarray) else str(value)
    )
