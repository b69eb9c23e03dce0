"""The words for what the checking mode finds. demac_runtime/cpu/protocol.h numbers the findings."""

from enum import IntEnum

from demac_runtime.errors import FaultError
from demac_runtime.image import Image

from .child import Event


class Finding(IntEnum):
    DEAD_SIGNAL = 0
    DEAD_ACCESS = 1
    DONE_TWICE = 2
    RACE = 3
    READ_OUTSIDE = 4
    WRITE_OUTSIDE = 5
    CLAIM_OUTSIDE = 6
    UNDEFINED = 7
    UNWRITTEN = 8
    OVERLAP = 9
    LATE_WRITE = 10


class _Act(IntEnum):
    READ = 0
    WRITE = 1
    ATOMIC_READ = 2
    ATOMIC_WRITE = 3
    SIGNAL = 4
    COPY = 5
    RELEASE = 6
    FREE = 7


_VERBS = {
    _Act.READ: "reads it",
    _Act.WRITE: "writes it",
    _Act.ATOMIC_READ: "reads it atomically",
    _Act.ATOMIC_WRITE: "writes it atomically",
    _Act.SIGNAL: "signals one of its slots",
    _Act.COPY: "has it in a section that would be copied back whole",
    _Act.RELEASE: "gives `done`, which releases the frame",
    _Act.FREE: "frees it",
}
_COPIED = "a movable procedure would behave differently if its sections were copied"
_OUTSIDE = "access outside a declared section"
_ABOUT_SECTIONS = {
    Finding.READ_OUTSIDE: (_OUTSIDE, "reads `{0}`, which is outside `{1}`"),
    Finding.WRITE_OUTSIDE: (_OUTSIDE, "writes `{0}`, which `{1}` does not allow"),
    Finding.CLAIM_OUTSIDE: (_OUTSIDE, "has `{0}` in `{1}`, which its caller's sections do not allow"),
    Finding.UNDEFINED: (
        _COPIED,
        "reads `{0}` before writing it, and `{1}` is undefined on entry; use `inout`",
    ),
    Finding.UNWRITTEN: (
        _COPIED,
        "gives `done` without writing `{0}`, and `{1}` is copied back whole; use `inout`",
    ),
    Finding.OVERLAP: (
        _COPIED,
        "uses `{0}` of `{1}`, which it also writes through another parameter's section",
    ),
    Finding.LATE_WRITE: (_COPIED, "writes `{0}` after `done`, with which `{1}` is copied back"),
}


def explain(image: Image, event: Event) -> FaultError:
    number, site, task, other_site, other_task = event.words
    finding, (detail, other_act) = Finding(number), event.texts[:2]
    if finding in _ABOUT_SECTIONS:
        title, words = _ABOUT_SECTIONS[finding]
        deeds = [
            words.format(*detail.split("\n", 1)) if detail else "uses memory for which it has no section"
        ]
    elif finding is Finding.DONE_TWICE:
        title, deeds = "`done` is signalled or passed on twice", ["gives it again", "gave it first"]
    else:
        acts = _Act(int(detail)), _Act(int(other_act))
        title, deeds = _conflict(finding, acts), [_VERBS[act] for act in acts]
    places = _place(image, site, task), _place(image, other_site, other_task) if deeds[1:] else ""
    return FaultError(
        "\n  ".join([title, *(f"{place} {deed}" for place, deed in zip(places, deeds, strict=False))])
    )


def _conflict(finding: Finding, acts: tuple[_Act, _Act]) -> str:
    if _Act.RELEASE in acts:
        what = "signal to" if _Act.SIGNAL in acts else "access to"
        return f"{what} a dead frame" + ": nothing makes it come before the release" * (
            finding is Finding.RACE
        )
    if finding is not Finding.RACE:
        return "use of memory that has been freed"
    race = "data race: two codelets touch the same data with no order between them"
    return f"{race}, so {_COPIED}" if _Act.COPY in acts else race


def _place(image: Image, site: int, task: int) -> str:
    procedure, codelet = image.task(task)
    at = image.line_at(site) or (codelet or procedure).location
    return (
        f"{at.file}:{at.line}: "
        + (f"codelet `{codelet.name}` of " if codelet else "")
        + f"`{procedure.name}`"
    )
