"""The experiment file: its keys, and the cases that they describe."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from math import inf, prod
from pathlib import Path
from typing import Any

import tomllib

from demac_runtime.errors import RequestError, SourceError, listing, suggest

from .targets import Setting, check_size, expand

VERSION = 1
MAX_REPEATS = 10_000
_KEYS = ("version", "targets", "baseline", "repeats", "timeout", "output", "program")
_PROGRAM_KEYS = (
    *("name", "sources", "entry", "arguments", "sweep"),
    *("defines", "include", "libraries", "library_folders"),
)


@dataclass(frozen=True)
class Build:
    """What is compiled. Paths are relative to the experiment file."""

    sources: tuple[str, ...]
    entry: str | None
    defines: tuple[str, ...]
    include: tuple[str, ...]
    libraries: tuple[str, ...]
    library_folders: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Case:
    """A program with one choice of defines and arguments. `label` omits fixed arrays and defines."""

    program: str
    build: Build
    arguments: Mapping[str, Any]
    label: str

    def __str__(self) -> str:
        return f"{self.program} {self.label}".rstrip()


@dataclass(frozen=True)
class Experiment:
    """Every case runs on every target. `baseline` is a target's name, and `output` is beside the file."""

    cases: tuple[Case, ...]
    targets: tuple[Setting, ...]
    baseline: str | None
    repeats: int
    timeout: float | None
    output: Path


def read(path: Path) -> Experiment:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        nearby = (other.name for other in path.parent.glob("*.toml"))
        raise RequestError(f"{path} does not exist.{suggest(path.name, nearby)}") from None
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RequestError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise RequestError(f"{path} is not valid TOML: {error}") from None
    with within(str(path)):
        return _experiment(document, path)


@contextmanager
def within(place: str) -> Iterator[None]:
    """Says where in the experiment a mistake is. One in a source has a place of its own."""
    try:
        yield
    except SourceError:
        raise
    except RequestError as error:
        raise type(error)(f"{place}: {error}") from None


def arguments_text(arguments: Mapping[str, Any]) -> str:
    """`name=value` words in the order of their names. A long list is cut, and ends in its hash."""
    words = []
    for name, value in sorted(arguments.items()):
        text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)
        if len(text) > 40 and not isinstance(value, str):
            text = f"{text[:20]}...#{hashlib.sha256(text.encode()).hexdigest()[:8]}"
        words.append(f"{name}={text}")
    return " ".join(words)


def file_stem(program: str) -> str:
    """A program's name, as part of a file's."""
    return re.sub(r"[^\w.+-]+", "_", program)[:50]


def _experiment(document: dict[str, Any], path: Path) -> Experiment:
    if (version := _count(document, "version", VERSION, inf)) > VERSION:
        raise RequestError(f"it has `version = {version}`, and this demac reads {VERSION}; upgrade demac")
    _check_keys(document, _KEYS, _PROGRAM_KEYS, "under a [[program]]")
    timeout = document.get("timeout")
    if timeout is not None and (type(timeout) not in (int, float) or not 0 < timeout < 1e9):
        raise _wrong("timeout", "a number of seconds above zero", timeout)

    tables = _tables(document, "program", "[[program]] tables")
    if not tables:
        raise RequestError('there is no program; add a [[program]] table with `sources = ["fib.c"]`')
    programs = []
    for number, table in enumerate(tables, 1):
        with within(f"[[program]] {number}"):
            programs.append(_cases(table))
    if (name := _repeated([file_stem(cases[0].program).casefold() for cases in programs])) is not None:
        raise RequestError(f"two programs are called `{name}`; give each its own `name`")
    cases = tuple(case for cases in programs for case in cases)

    with within("`targets`"):
        targets = [setting for pattern in _texts(document, "targets") for setting in expand(pattern)]
    if not targets:
        raise RequestError('there is no target; add `targets = ["cpu:workers={1,2}"]` above the programs')
    baseline = None
    if (text := _text(document, "baseline")) is not None:
        with within("`baseline`"):
            first, *more = expand(text)
        if more:
            raise _wrong("baseline", "one target", text)
        baseline = first.name
        if all(setting.name != baseline for setting in targets):
            targets.insert(0, first)
    check_size(len(cases) * len(targets), "the experiment")

    output = path.parent / Path(_text(document, "output") or f"{path.stem}-results").expanduser()
    repeats = _count(document, "repeats", 3, MAX_REPEATS)
    return Experiment(cases, tuple(targets), baseline, repeats, timeout, output)


def _cases(table: dict[str, Any]) -> list[Case]:
    _check_keys(table, _PROGRAM_KEYS, _KEYS, "above the first [[program]]")
    sources, entry = _texts(table, "sources"), _text(table, "entry")
    if not sources:
        raise RequestError('`sources` is missing; write it as `sources = ["fib.c"]`')
    name = _text(table, "name") or entry or Path(sources[0]).stem
    paths = [_texts(table, key) for key in ("include", "libraries", "library_folders")]

    given = _tables(table, "arguments", "a table such as { n = 20 }, or a list of tables") or [{}]
    sweep, defines = _table(table, "sweep"), _defines(table)
    for key, values in sweep.items():
        if not isinstance(values, list) or not values:
            raise _wrong(f"sweep.{key}", "a list of the values to try", values)
        if any(key in arguments for arguments in given):
            raise RequestError(f"`{key}` is in both `arguments` and `sweep`")
    check_size(len(given) * prod(map(len, (*sweep.values(), *defines))), f"`{name}`")
    alike = [key for key, value in given[0].items() if all(other.get(key) == value for other in given)]
    unshown = {key for key in alike if not isinstance(given[0][key], int | float)}

    cases = []
    for macros, fixed, values in product(product(*defines), given, product(*sweep.values())):
        arguments = fixed | dict(zip(sweep, values, strict=True))
        words = [macro for macro, choices in zip(macros, defines, strict=True) if len(choices) > 1]
        words.append(arguments_text({key: value for key, value in arguments.items() if key not in unshown}))
        cases.append(Case(name, Build(sources, entry, macros, *paths), arguments, " ".join(words).strip()))
    if (twice := _repeated([str(case) for case in cases])) is not None:
        raise RequestError(f"`{twice}` is listed twice; `repeats` runs a case again")
    return cases


def _defines(table: dict[str, Any]) -> list[list[str]]:
    """The choices for each macro, as `-D` takes them. No macro's value is a list, so a list is a sweep."""
    if not isinstance(table.get("defines"), dict):
        return [[text] for text in _texts(table, "defines")]
    choices = []
    for name, given in table["defines"].items():
        values = given if isinstance(given, list) else [given]
        if not values or not all(isinstance(value, str | int | float) for value in values):
            raise _wrong(f"defines.{name}", "a number, a string, or a list of them to sweep", given)
        choices.append([f"{name}={int(value) if isinstance(value, bool) else value}" for value in values])
    return choices


def _check_keys(
    table: dict[str, Any], known: tuple[str, ...], elsewhere: tuple[str, ...], where: str
) -> None:
    for key in table:
        if key not in known:
            hint = f" It belongs {where}." if key in elsewhere else suggest(key, known)
            raise RequestError(f"unknown key `{key}`; expected one of {listing(known)}.{hint}")


def _count(table: dict[str, Any], key: str, default: int, highest: float) -> int:
    value = table.get(key, default)
    if type(value) is not int or not 1 <= value <= highest:
        raise _wrong(key, "a whole number from 1" + f" to the limit of {highest:,}" * (highest < inf), value)
    return value


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and not re.search(r"[\x00-\x1f]", value)


def _text(table: dict[str, Any], key: str) -> str | None:
    if key in table and not _is_text(table[key]):
        raise _wrong(key, "a line of text in quotes", table[key])
    return table.get(key)


def _listed(table: dict[str, Any], key: str) -> list[Any]:
    value = table.get(key, [])
    return value if isinstance(value, list) else [value]


def _texts(table: dict[str, Any], key: str) -> tuple[str, ...]:
    if not all(map(_is_text, _listed(table, key))):
        raise _wrong(key, "a string or a list of strings", table[key])
    return tuple(_listed(table, key))


def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table.get(key, {}), dict):
        raise _wrong(key, "a table such as { n = [20, 25] }", table[key])
    return table.get(key, {})


def _tables(table: dict[str, Any], key: str, expected: str) -> list[dict[str, Any]]:
    if not all(isinstance(item, dict) for item in _listed(table, key)):
        raise _wrong(key, expected, table[key])
    return _listed(table, key)


def _repeated(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _wrong(key: str, expected: str, value: object) -> RequestError:
    return RequestError(f"`{key}` must be {expected}, not {json.dumps(value, default=str)[:60]}")
