"""The words of `demac run`: sources, an entry, and `name=value`."""

import ast
import json
import re
import sys
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from demac_compiler.build import SUFFIXES
from demac_runtime.errors import ArgumentError, RequestError

_ASSIGNMENT = re.compile(r"([^=]+)=(.*)", re.DOTALL)  # a model's input can be `gpu_0/data_0` or `0`
_NAMED_VALUES = {
    "true": True,
    "false": False,
    "inf": float("inf"),
    "infinity": float("inf"),
    "nan": float("nan"),
}


@dataclass(frozen=True)
class Words:
    sources: tuple[str, ...]
    entry: str | None
    arguments: dict[str, Any]


def split(words: list[str]) -> tuple[list[str], list[str]]:
    """Those before the command line's `--`, and those for a `main` after it."""
    after = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    after = after if len(after) < len(words) else []
    return words[: len(words) - len(after)], after


def parse(words: list[str]) -> Words:
    """The first word is a source, and so is any other that looks like a path."""
    sources, entry, arguments = words[:1], None, {}
    for word in words[1:]:
        assignment = _ASSIGNMENT.fullmatch(word)
        if assignment and not word.endswith(SUFFIXES):
            name, text = assignment.groups()
            if name in arguments:
                raise ArgumentError(f"the argument `{name}` is given twice")
            arguments[name] = parse_value(name, text)
        elif word.endswith(".npy") or re.match(r"[-+\[=]|[\d.,\]]+$", word):
            raise ArgumentError(
                f"`{word}` has no name; write an argument as name=value, and quote it if it has spaces"
            )
        elif "." in word or "/" in word:
            sources.append(word)
        elif entry is None:
            entry = word
        else:
            raise RequestError(
                f"`{entry}` and `{word}` cannot both be the entry; an argument is written name=value"
            )
    return Words(tuple(sources), entry, arguments)


def parse_value(name: str, text: str) -> Any:
    """A number, a list, a struct as `{"member": value}`, or the array in a `.npy` file."""
    if text.lower().endswith(".npy"):
        return _load(name, Path(text).expanduser())
    for parser in (int, json.loads, _literal):
        with suppress(ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
            value = parser(text)
            if not isinstance(value, str | None):
                return value
    shown = text if len(text) <= 60 else text[:57] + "..."
    hint = "; quote a list that has spaces" * (text.count("[") > text.count("]"))
    raise ArgumentError(
        f"`{name}` must be a number, a list such as [1,2,3], or a .npy file, not `{shown}`{hint}"
    )


def _literal(text: str) -> Any:
    """What JSON lacks: hexadecimal, `.5`, `1.`, `inf`, trailing commas, and members without quotes."""

    class Names(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return ast.Constant(_NAMED_VALUES[node.id.lower()])

        def visit_Dict(self, node: ast.Dict) -> ast.AST:
            node.keys = [ast.Constant(key.id) if isinstance(key, ast.Name) else key for key in node.keys]
            return self.generic_visit(node)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        value = ast.literal_eval(Names().visit(ast.parse(text.strip(), mode="eval")))
    # `1,5` could be a list or a decimal comma.
    return None if isinstance(value, tuple | set | bytes) else value


def _load(name: str, path: Path) -> np.ndarray:
    try:
        with path.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise ArgumentError(f"`{name}`: cannot read {path}: {error.strerror or error}") from None
    except Exception as error:  # NumPy's header parser raises many kinds
        raise ArgumentError(f"`{name}`: {path} is not a whole .npy file of numbers: {error}") from None
