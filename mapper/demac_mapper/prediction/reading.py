"""Codelet C as C that means about the same, so that its syntax tree can be read and counted."""

from __future__ import annotations

import re

_PRAGMA = r"^[ \t]*#[ \t]*pragma[ \t]+codir[ \t]+{}\b(?:.*\\\r?\n)*.*"
_PROCEDURE = re.compile(_PRAGMA.format("tp"), re.MULTILINE)
_CODELET = re.compile(_PRAGMA.format("cod"), re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'", re.DOTALL)


def as_plain_c(text: str) -> str:
    """Slots become variables. An `each` becomes a loop, as does a codelet that enables itself again.

    No line moves.
    """
    bare = _COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)
    starts = [found.end() for found in _PROCEDURE.finditer(bare)]
    edits: list[tuple[int, int, str]] = []
    for start, end in zip(starts, [*starts[1:], len(bare)][: len(starts)], strict=True):
        slots = []
        for found in _CODELET.finditer(bare, start, end):
            name, each = _clause(found[0], "id"), _clause(found[0], "each")
            head = ""
            if not name:
                continue
            if len(each) == 2:
                head = f"for (int {each[0]} = 0; {each[0]} < ({each[1]}); {each[0]}++)"
            elif _clause(found[0], "dep")[1:] != ["0"] and re.search(
                rf"\b{re.escape(name[0])}\b", _block(bare, found.end())
            ):
                head = "for (;;)"
            slots.append(f"codir_slot {'*' * bool(each)}{name[0]};")
            edits.append((found.start(), found.end(), head + "\n" * found[0].count("\n")))
        if slots:
            opening = bare.find("{", start) + 1
            edits.append((opening, opening, " ".join(slots)))
    for start, end, new in sorted(edits, reverse=True):
        comment = text[start:end].rpartition("/*")
        is_open = comment[1] and "*/" not in comment[2]
        text = text[:start] + new + "/*" * bool(is_open) + text[end:]
    return text


def _clause(pragma: str, name: str) -> list[str]:
    found = re.search(rf"\b{name}\s*\(", pragma)
    parts, depth = [""], 1
    for character in pragma[found.end() :].replace("\\", " ") if found else "":
        depth += (character in "([") - (character in ")]")
        if not depth:
            return [" ".join(part.split()) for part in parts]
        if character == "," and depth == 1:
            parts.append("")
        else:
            parts[-1] += character
    return []


def _block(text: str, start: int) -> str:
    depth = 0
    for found in re.compile(r"[{}]").finditer(text, start):
        depth += 1 if found[0] == "{" else -1
        if depth <= 0:
            return text[start : found.end()]
    return ""
