"""Random functions over NumPy scalars, Python numbers and an array, with no regard for which types meet.

A function grows by one statement at a time. A statement stays if CPython runs all of it on the inputs without
an exception, an `int` beyond 64 bits, or a cast whose result NumPy leaves to the processor.
"""

import ast
import random
import textwrap
import warnings

import numpy as np

from tests.compiler.python.reference import finished, interpreted, printed_by

TYPES = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64")
HEADER = f"import math\nimport numpy as np\nimport demac\nfrom demac import {', '.join(TYPES)}\n"
SCALARS = {f"p_{name}": np.dtype(name[0] + str(int(name[1:]) // 8)) for name in TYPES}
PARAMETERS = (*SCALARS, "p_int", "p_float", "data")
_VARIABLES = ("a", "b", "c", "d")
_BINARY = (*"++--**/%&|^", "//", "//", "%", "<<", ">>")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def random_inputs(rng):
    def number(dtype):
        if dtype.kind == "f":
            return dtype.type(rng.choice([rng.uniform(-9, 9), rng.uniform(-1e6, 1e6), rng.randint(-3, 3)]))
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        return dtype.type(
            rng.choice([low, high, rng.randint(low, high), *[rng.randint(max(low, -9), 9)] * 3])
        )

    data = np.array([number(np.dtype(np.int16)) for _ in range(rng.randint(5, 9))])
    scalars = {name: number(dtype) for name, dtype in SCALARS.items()}
    return scalars | {"p_int": rng.randint(-99, 99), "p_float": rng.uniform(-50, 50), "data": data}


class Writer:
    def __init__(self, rng):
        self.rng, self.names, self.loops = rng, [*PARAMETERS[:-1], *_VARIABLES * 4], 0

    def expression(self, depth):
        rng, inner = self.rng, lambda: self.expression(depth - rng.choice((1, 1, 2)))
        if depth <= 0:
            literals = (
                rng.randint(-9, 9),
                rng.randint(0, 70),
                2 ** rng.randint(0, 40),
                rng.randint(-8, 8) / 4,
            )
            return rng.choice([*rng.choices(self.names, k=9), *(f"({each})" for each in literals)])
        forms = (
            *[lambda: f"({inner()} {rng.choice(_BINARY)} {inner()})"] * 9,
            lambda: f"({rng.choice(('-', '~', '+', 'not '))}{inner()})",
            lambda: f"{rng.choice((*TYPES, 'int', 'int', 'float', 'bool'))}({inner()})",
            lambda: f"{rng.choice(('abs', 'round', 'math.floor', 'math.ceil'))}({inner()})",
            lambda: f"{rng.choice(('min', 'max'))}({inner()}, {inner()})",
            lambda: f"({inner()} if {self.condition(depth - 1)} else {inner()})",
            lambda: f"({inner()} {rng.choice(('and', 'or'))} {inner()})",
            lambda: f"({self.condition(depth - 1)})",
            lambda: f"divmod({inner()}, {inner()})[{rng.randint(0, 1)}]",
            lambda: f"math.sqrt(abs({inner()}))",
            lambda: f"({rng.choice(TYPES[:8])}({inner()}) ** {rng.randint(0, 5)})",
            lambda: f"data[{self.small()}]",
            lambda: f"{rng.choice(('sum', 'len'))}(data[{self.slice()}])",
            lambda: f"sum({inner()} * k for k in range({self.small()}, 3))",
            lambda: f"helper({inner()}, {inner()})",
            lambda: f"(await later({inner()}, data[{self.slice()}]))",
            lambda: f"max(await demac.gather(later({inner()}, data), later({inner()}, data[::2])))",
            lambda: f"sum(await demac.gather(later({inner()}, data[k:]) for k in range({self.small()})))",
        )
        return rng.choice(forms)()

    def small(self):
        rng = self.rng
        return rng.choice([str(rng.randint(-5, 4)), f"int({rng.choice(self.names)}) % 9 - 4"])

    def slice(self):
        ends = [self.rng.choice(["", self.small(), str(self.rng.randint(-12, 12))]) for _ in range(2)]
        return ":".join([*ends, self.rng.choice(["", "", "2", "-1", "-3", f"{self.small()} or 1"])])

    def condition(self, depth):
        links = range(self.rng.choice((1, 1, 1, 2)))
        return self.expression(depth) + "".join(
            f" {self.rng.choice(_COMPARISONS)} {self.expression(depth)}" for _ in links
        )

    def block(self, depth, in_loop):
        lines = [self.statement(depth - 1) for _ in range(self.rng.randint(1, 2))]
        if in_loop and self.rng.random() < 0.4:
            jump = f"if {self.condition(0)}:\n    {self.rng.choice(('break', 'continue'))}"
            lines.insert(self.rng.randint(0, len(lines)), jump)
        return textwrap.indent("\n".join(lines), "    ")

    def statement(self, depth):
        rng, (target, other) = self.rng, self.rng.sample(_VARIABLES, 2)
        kind = rng.choice(("=", "=", "+=", "+=", "swap", "store", *("if", "for", "while") * (depth > 0)))
        if kind == "if":
            text = f"if {self.condition(1)}:\n{self.block(depth, False)}"
        elif kind in ("for", "while"):
            self.loops += 1
            counter, step = f"k{self.loops}", rng.choice(["1", "2", "-1", "-2", f"{self.small()} or 3"])
            source = rng.choice([f"range({self.small()}, {self.small()}, {step})", f"data[{self.slice()}]"])
            text = f"for {counter} in {source}:\n"
            if kind == "while":
                text = f"{counter} = 0\nwhile ({counter} := {counter} + 1) < 4 + {self.small()}:\n"
            self.names += [counter] * 6
            text += self.block(depth, True)
            del self.names[-6:]
        elif kind == "swap":
            return f"{target}, {other} = {other}, {self.expression(1)}"
        elif kind == "store":
            return f"data[{self.small()}] {rng.choice(('=', '+=', '^='))} {self.expression(1)}"
        else:
            operator = rng.choice(_BINARY) * (kind == "+=")
            return f"{target} {operator}= {self.expression(rng.randint(1, 1 + 2 * (depth == 2)))}"
        return text + (f"\nelse:\n{self.block(1, False)}" if rng.random() < 0.4 else "")


HELPER = "def helper(x, y):\n    if x > y:\n        return x - y\n    return y\n"
HELPER += "async def later(x, items):\n    return x + items[0] if len(items) else x\n"


def _is_sound(text, inputs):
    """Whether every expression is reached, and gives something that the language defines."""
    reached, marked = set(), []

    class Watching(ast.NodeTransformer):
        def visit(self, node):
            is_value = isinstance(
                node, ast.BinOp | ast.UnaryOp | ast.Call | ast.Compare | ast.Name | ast.Subscript
            )
            node = self.generic_visit(node)
            if not is_value or isinstance(getattr(node, "ctx", None), ast.Store):
                return node
            marked.append(node)
            return ast.Call(ast.Name("watch", ast.Load()), [ast.Constant(len(marked)), node], [])

    def watch(number, value):
        reached.add(number)
        if isinstance(value, int) and not -(2**63) < value < 2**63:
            raise OverflowError
        return value

    def is_own(node):
        return getattr(node, "lineno", 0) > HELPER.count("\n")

    def count(n):
        return n if type(n) is not int or n < 99 else None

    tree = ast.parse(HELPER + text)
    for node in ast.walk(tree):  # a vast shift would take all memory
        if isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.LShift):
            field = "right" if isinstance(node, ast.BinOp) else "value"
            setattr(node, field, ast.Call(ast.Name("count", ast.Load()), [getattr(node, field)], []))
    names = interpreted(HEADER) | {"watch": watch, "count": count, "print": lambda _: None}
    exec(compile(ast.fix_missing_locations(Watching().visit(tree)), "", "exec"), names)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "invalid value encountered in cast")
        try:
            for each in inputs:
                finished(names["function"](**{**each, "data": each["data"].copy()}))
        except (ArithmeticError, TypeError, ValueError, IndexError, RuntimeWarning):
            return False
    return all(number in reached for number, node in enumerate(marked, 1) if is_own(node))


def random_function(rng, inputs, statements):
    """The body of a function of `PARAMETERS`, which prints its variables with their types as it goes."""
    writer, shown = Writer(rng), f"print(({', '.join(_VARIABLES)}, sum(data)))"
    lines = [f"{name} = {rng.choice([*PARAMETERS[:-1], '0', '1.5'])}" for name in _VARIABLES]
    while len(lines) < len(_VARIABLES) + 2 * statements:
        more = [writer.statement(rng.choice((2, 2, 1))), shown]
        if _is_sound(_defined("function", [*lines, *more]), inputs):
            lines += more
    return lines


def _defined(name, lines):
    return f"async def {name}({', '.join(PARAMETERS)}):\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def random_program(seed, functions, statements):
    """A source whose `main` calls each function, and for each input what CPython prints."""
    rng = random.Random(seed)
    inputs = [random_inputs(rng) for _ in range(4)]
    parts = [_defined(f"f{n}", random_function(rng, inputs, statements)) for n in range(functions)]
    calls = [f"print('f{n}')\nawait f{n}({', '.join(PARAMETERS)}.copy())" for n in range(functions)]
    text = "\n".join([HEADER, HELPER, *parts, _defined("main", calls)])
    main = interpreted(text)["main"]
    return text, [(each, printed_by(main, **each)) for each in inputs]
