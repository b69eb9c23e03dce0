"""A kernel's static features, counted in its text. They are rough, and take well under a millisecond."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from demac_runtime.image import Procedure

_MOST_TEXT = 32 << 10
_SKIPPED = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"|^[ \t]*#[^\n]*', re.DOTALL | re.MULTILINE)
_TOKEN = re.compile(r"\w+|[^\s\w]")
_COUNTED = {
    "loops": ("for", "while"),
    "branches": ("if", "?", "case"),
    "additions": ("+", "-"),
    "multiplications": ("*",),
    "divisions": ("/", "%"),
    "accesses": ("[",),
    "single": ("float",),
    "double": ("double",),
    "mathematics": tuple(
        n + f for n in ("sqrt", "exp", "log", "sin", "cos", "pow", "tanh") for f in ("", "f")
    ),
}


def features_of(texts: Sequence[str], procedure: Procedure) -> dict[str, float]:
    """Of the procedure's function, and of those that it reaches."""
    bodies: dict[str, list[str]] = {}
    for text in texts[:8]:
        bodies = _functions(_TOKEN.findall(_SKIPPED.sub(" ", text[:_MOST_TEXT]))) | bodies
    reached = [name for name in (procedure.function, procedure.name) if name in bodies][:1] or list(bodies)
    for name in reached:
        reached += [
            token for token in dict.fromkeys(bodies[name]) if token in bodies and token not in reached
        ]
    tokens = [token for name in reached for token in bodies[name]]
    counts = Counter(tokens)
    depth, indirect = _nesting(tokens)
    features = {name: sum(counts[word] for word in words) for name, words in _COUNTED.items()}
    pointers = sum(parameter.pointer for parameter in procedure.parameters)
    features |= {"indirect": indirect, "arrays": pointers, "scalars": len(procedure.parameters) - pointers}
    # These two decide how the time grows, so they count for more than any number of operators.
    features |= {"nesting": 4**depth - 1, "recursion": 8 * sum(bodies[name].count(name) for name in reached)}
    return {name: float(value) for name, value in features.items()}


def _functions(tokens: Sequence[str]) -> dict[str, list[str]]:
    bodies: dict[str, list[str]] = {}
    name, start, braces, brackets = "", 0, 0, 0
    for place, token in enumerate(tokens):
        if token == "(" and not braces and not brackets:
            name = tokens[place - 1]
        brackets += (token == "(") - (token == ")")
        if token == "{":
            start, braces = start if braces else place, braces + 1
        elif token == "}" and braces and not (braces := braces - 1) and tokens[start - 1] == ")":
            bodies[name] = list(tokens[start : place + 1])
    return bodies


def _nesting(tokens: Sequence[str]) -> tuple[int, int]:
    """The deepest nest of loops, and the number of subscripts within subscripts."""
    around, opening, deepest = [0], 0, 0
    brackets = subscripts = indirect = 0
    for token in tokens:
        brackets += (token == "(") - (token == ")")
        indirect += token == "[" and subscripts > 0
        subscripts += (token == "[") - (token == "]")
        if token in ("for", "while"):
            opening += 1
            deepest = max(deepest, around[-1] + opening)
        elif token == "{":
            around.append(around[-1] + opening)
            opening = 0
        elif token == "}" and len(around) > 1:
            around.pop()
        elif token == ";" and not brackets:
            opening = 0
    return min(deepest, 8), indirect
