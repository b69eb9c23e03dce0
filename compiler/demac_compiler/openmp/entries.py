"""Makes ordinary functions, and `main`, into procedures that users can run."""

from __future__ import annotations

from pathlib import Path

from ..diagnostics import c_string
from ..frontend.spelling import spelling_of
from ..frontend.tokens import closer, spell
from ..frontend.variables import Variable
from ..libclang import INTEGERS, TypeKind
from .generator import Generator
from .leniency import RENAMED
from .procedures import RESULT, Procedure, flat, fork, store_result
from .scope import Variant
from .units import Function

_NO_SIZE = ("static", "const", "restrict", "__restrict", "__restrict__")
_OPERATORS = (*"+-*/%()", "<<", ">>")


def name_of(function: Function) -> str:
    return function.name.removesuffix(RENAMED)


def add(generator: Generator, function: Function) -> None:
    """One that has tasks but no region runs as if `parallel` and `single` had called it."""
    reach = generator.reach
    if function.is_variadic:
        raise function.token.error(f"`{function.name}` takes `...`, so it cannot be an entry")
    if function.name == "main":
        _add_main(generator, function)
        return
    has_tasks = function in reach.spawns and function not in reach.opens and function not in reach.shares
    variant = Variant.CLOSED if has_tasks else Variant.OUTSIDE if function in reach.opens else None
    parameters = function.variables.parameters
    # Inferred sections would hold users to arrays of just that size, so a procedure without any comes first.
    if variant and function not in reach.asks and not any(variable.is_pointer for variable in parameters):
        procedure = generator.procedure_of(function, variant)
        procedure.identity, procedure.origin = name_of(function), "entry"
    else:
        procedure = _begin(generator, function, "entry")
        arguments = []
        for number, variable in enumerate(parameters):
            name = variable.name or f"unused{number}"
            spelling = flat(variable.spelling) if variable.is_pointer else variable.spelling
            procedure.add(spelling, name)
            if section := _declared_section(function, variable):
                procedure.clauses.append(section)
                procedure.stay("its arrays may be longer than their sections")
            arguments.append(name if spelling == variable.spelling else f"(void *){name}")
        if function.result is not None:
            procedure.add(spelling_of(function.result).writable.pointer, RESULT)
            procedure.clauses.append(f"out({RESULT})")
        generator.finish(function, procedure, _call(generator, function, variant, procedure, arguments))


def _declared_section(function: Function, variable: Variable) -> str:
    """For an array such as `a[m][n]`, whose sizes are parameters. A tile lets users give a longer one."""
    if variable.type.kind != TypeKind.VARIABLEARRAY or not variable.name or not variable.token:
        return ""
    tokens, sizes = function.unit.view.extent(variable.node), []
    index = tokens.index(variable.token) + 1
    while index < len(tokens) and tokens[index].text == "[":
        end = closer(tokens, index)
        sizes.append([token for token in tokens[index + 1 : end] if token.text not in _NO_SIZE])
        index = end + 1
    numbers = {v.name for v in function.variables.parameters if v.type.kind in INTEGERS}
    words = {token.text for size in sizes for token in size if not token.text.isdigit()}
    if len(sizes) != len(variable.spelling.layers) or not words <= {*numbers, *_OPERATORS}:
        return ""
    texts = [f"({spell(size)})" if len(size) > 1 else spell(size) for size in sizes]
    rows, length = (texts[0], "*".join(texts[1:])) if len(texts) > 1 else ("1", texts[0])
    access = "in" if variable.spelling.is_const else "inout"
    return f"{access}({variable.name}[0:{length}:{rows}:{length}])"


def _begin(generator: Generator, function: Function, origin: str) -> Procedure:
    procedure = generator.begin(function, function.token, origin)
    procedure.identity = name_of(function)
    return procedure


def _call(
    generator: Generator, function: Function, variant: Variant | None, entry: Procedure, arguments: list[str]
) -> str:
    if variant is None:
        call = f"{function.name}({', '.join(arguments)})"
        return f"{call};" if function.result is None else store_result(call, function.result)
    arguments = arguments + [RESULT] * (function.result is not None)
    if function in generator.reach.asks:
        if variant is Variant.CLOSED:
            entry.opening.append(
                "int codir_size = codir_omp_threads(0); int codir_numbers[codir_size];"
                "codir_omp_team codir_team; codir_omp_open_team(&codir_team, codir_size, codir_numbers);"
            )
        entry.own_thread("&codir_team" if variant is Variant.CLOSED else "0", "0")
        arguments.append(entry.thread)
    return fork(generator.procedure_of(function, variant).name, arguments) + entry.wait()


def _add_main(generator: Generator, function: Function) -> None:
    procedure, parameters = _begin(generator, function, "main"), function.variables.parameters
    if len(parameters) > 3 or [v.is_pointer for v in parameters] != [False, True, True][: len(parameters)]:
        raise function.token.error("`main` takes nothing, or `argc` and `argv`")
    procedure.add("const char *", "argv")
    procedure.add("int", "codir_bytes")
    procedure.add("int *", RESULT)
    procedure.clauses += ["in(argv[0:codir_bytes]) words(argv, codir_bytes)", f"out({RESULT})"]
    name = c_string(Path(function.unit.source.file).stem)
    begin = (
        f"int codir_count; void *codir_words = codir_omp_begin_main({name}, argv, codir_bytes, &codir_count);"
    )
    arguments = ["codir_count", "codir_words", "(void *)codir_omp_environment"][: len(parameters)]
    variant = None if generator.reach.needs_a_stack(function) else Variant.OUTSIDE
    call = _call(generator, function, variant, procedure, arguments)
    generator.finish(function, procedure, f"{begin} *{RESULT} = 0; {call} codir_omp_end_main();")
