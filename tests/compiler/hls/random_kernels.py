"""Seeded random C kernels that have one meaning: no overflow of a signed type, and no index out of range."""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PRELUDE = Path(__file__).with_name("random_kernels.h").read_text()
LENGTH = 64
INTEGERS = {
    f"{sign}int{bits}_t": f"{sign or 'i'}{bits // 8}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
RECORD = np.dtype([("small", "u1"), ("middle", "i2"), ("real", "f4"), ("large", "i4")], align=True)
DTYPES = {**INTEGERS, "float": "f4", "record": RECORD}
FIELDS = {"small": "uint8_t", "middle": "int16_t", "real": "float", "large": "int32_t"}
MOST_TRIPS = 9


@dataclass
class Array:
    name: str
    type: str
    reads: bool = True
    writes: bool = True


class Kernel:
    """`source` defines the procedure `name`. A counter is below its entry in `counters`.

    Its body has so many `parts`, each of them a loop and a statement.
    """

    def __init__(self, seed, parts=2):
        self.name, self.random = f"kernel_{seed}", random.Random(seed)
        choose, types = self.random.choice, [*INTEGERS, "int32_t", "float", "float", "record"]
        self.sections = [
            Array("a", choose(types), writes=False),
            Array("b", choose(types), reads=self.random.random() < 0.8),
        ]
        self.arrays = [*self.sections, Array("own", choose(types[:-1]))]
        self.scalars = {f"v{number}": choose(types[:-1]) for number in range(4)}
        self.counters, self.names, self.costly = {}, 0, parts
        size = choose([str(LENGTH), "size"])
        clauses = f"in(a[0:{size}]) inout(b[0:{size}])" if self.random.random() < 0.85 else ""
        self.is_contained = bool(clauses)
        first = [
            f"{kind} {name} = ({kind})(k >> {3 * n});" for n, (name, kind) in enumerate(self.scalars.items())
        ]
        body = [line for _ in range(parts) for line in (*self.loop(0), *self.statement(1))]
        last = [
            f"results[{n}] = {self.bits_of(name, kind)};"
            for n, (name, kind) in enumerate(self.scalars.items())
        ]
        a, b, own = (array.type for array in self.arrays)
        parameters = f"const {a} *a, {b} *b, int size, int n, uint32_t k, uint64_t *results, codir_slot done"
        self.source = "\n".join(
            [
                f"#pragma codir tp {clauses} out(results[0:4]) on(accelerator)",
                f"void {self.name}({parameters})",
                "{",
                *indented(
                    [f"{own} own[{LENGTH}] = {{1, 2, 3}};", *first, *body, "finish:", *last, "SIGNAL(done);"]
                ),
                "}",
            ]
        )

    def arguments(self, seed):
        rng = np.random.default_rng(seed)
        arrays = {array.name: values(rng, np.dtype(DTYPES[array.type])) for array in self.sections}
        return {
            **arrays,
            "size": LENGTH,
            "n": int(rng.integers(MOST_TRIPS + 1)),
            "k": int(rng.integers(1 << 32)),
        }

    def bits_of(self, name, kind):
        return f"(union {{ float f; uint32_t u; }}){{tame({name})}}.u" if kind == "float" else name

    def chance(self, odds):
        return self.random.random() < odds

    def afford(self):
        """Few dividers and the like, which take long to simulate."""
        self.costly -= 1
        return self.costly >= 0

    def index(self, depth):
        if not self.counters or self.chance(0.25):
            mask = self.random.choice([3, 7, LENGTH - 1])
            return (
                f"{self.integer(depth - 1)} & {mask}"
                if self.chance(0.7)
                else str(self.random.randrange(LENGTH))
            )
        terms, room = [], LENGTH - 1
        for name, bound in reversed(self.counters.items()):
            step = self.random.choice([0, 1, 1, 1, 2, -1, bound])
            if step and abs(step) * (bound - 1) <= room:
                terms.append(f"{step} * {name}" if step > 0 else f"({bound - 1} - {name})")
                room -= abs(step) * (bound - 1)
        return " + ".join([*terms, str(self.random.randint(0, min(room, 3)))])

    def place(self, depth, *, writes):
        if self.chance(0.45):
            return self.random.choice(list(self.scalars.items()))
        array = self.random.choice([each for each in self.arrays if (each.writes if writes else each.reads)])
        element = f"{array.name}[{self.index(depth)}]"
        if array.type != "record":
            return element, array.type
        field, kind = self.random.choice(list(FIELDS.items()))
        return f"{element}.{field}", kind

    def integer(self, depth):
        """An expression of an unsigned type of 32 or 64 bits."""
        choose, wide = self.random.choice, "uint64_t" if self.chance(0.2) else "uint32_t"
        if depth < 0 or (depth == 0 and self.chance(0.3)):
            plain = [name for name, kind in self.scalars.items() if kind != "float"]
            constant = choose([0, 1, 2, 5, 31, 255, self.random.getrandbits(32)])
            return f"({wide}){choose([*self.counters, *plain, 'k', 'n', f'{constant}u'])}"
        if depth == 0 or self.chance(0.2):
            text, kind = self.place(depth, writes=False)
            return f"(uint32_t)whole({text})" if kind == "float" else f"({wide}){text}"
        a, b, narrow = self.integer(depth - 1), self.integer(depth - 1), choose(list(INTEGERS))
        cheap = [
            *(f"({a} {op} {b})" for op in "++--*&|^^"),
            *(f"({a} {op} ({b} & 31))" for op in ("<<", ">>")),
            f"({wide})(({narrow}){a} >> {self.random.randrange(8)})",
            f"({wide})((int32_t){a} {choose('/%')} {choose([2, 3, -7, 10, 16, 1000])})",
            f"({self.condition(depth - 1)} ? {a} : {b})",
            f"({wide})table[{a} & 15]",
            f"rotated({a}, {b})",
            f"({wide})clamped({a}, -100, 255)",
            f"({wide})__builtin_{choose(['popcount', 'clz', 'ctz', 'bswap32'])}((uint32_t){a} | 64)",
        ]
        if self.chance(0.15) and self.afford():
            costly = [f"((uint32_t){a} {choose('/%')} ((uint32_t){b} | 1))", f"({wide})quotient({a}, {b})"]
            return choose([*costly, f"wide_whole({self.real(depth - 1)})", f"digits({a})"])
        return choose(cheap)

    def real(self, depth):
        choose = self.random.choice
        if depth <= 0 or self.chance(0.2):
            if self.chance(0.2):
                return choose(["0.5f", "-3.25f", "1e-30f", "1e10f"])
            text, _ = self.place(depth, writes=False)
            return f"(float){text}"
        a, b = self.real(depth - 1), self.real(depth - 1)
        if self.chance(0.2) and self.afford():
            return choose(
                [
                    f"({a} / {b})",
                    f"sqrtf({a})",
                    f"{choose(['floor', 'ceil', 'trunc', 'round', 'rint'])}f({a})",
                ]
            )
        extreme = f"({choose(['fminf', 'fmaxf'])}({a}, {b}) + 0.0f)"
        chosen = f"({self.condition(depth - 1)} ? {a} : {b})"
        return choose([*(f"({a} {op} {b})" for op in "++-**"), f"fabsf({a})", f"(- {a})", extreme, chosen])

    def condition(self, depth):
        relation = self.random.choice(["<", "<=", ">", ">=", "==", "!="])
        if self.chance(0.2):
            return f"{self.real(depth)} {relation} {self.real(0)}"
        if self.chance(0.4):
            return f"({self.integer(depth)} & 3) {relation} {self.random.randint(1, 2)}"
        kind = self.random.choice(list(INTEGERS))
        return f"({kind}){self.integer(depth)} {relation} ({kind}){self.integer(0)}"

    def assignment(self):
        text, kind = self.place(1, writes=True)
        updates = self.chance(0.5) and (self.sections[1].reads or not text.startswith("b["))
        if kind == "float":
            return [f"{text} = tame({f'{text} + ' * updates}{self.real(2 - updates)});"]
        earlier = f"(uint64_t){text} {self.random.choice('++^')} " * updates
        return [f"{text} = ({kind})({earlier}{self.integer(2 - updates)});"]

    def block(self, level, count):
        return indented([line for _ in range(count) for line in self.statement(level)])

    def statement(self, level):
        luck = self.random.random()
        if level < 3 and luck < 0.25:
            return self.loop(level)
        if level < 4 and luck < 0.4:
            other = ["} else {", *self.block(level + 2, 1)] if self.chance(0.5) else []
            return [f"if ({self.condition(1)}) {{", *self.block(level + 1, 1), *other, "}"]
        if level < 4 and luck < 0.44:
            cases = [
                [f"case {n}:", *indented([*self.assignment(), "break;" * self.chance(0.7)])]
                for n in (0, 1, 3)
            ]
            return [f"switch ({self.integer(0)} & 7) {{", *(line for case in cases for line in case), "}"]
        if self.counters and luck < 0.52:
            leaving = self.random.choice(["break", "break", "continue", "goto finish"])
            return [f"if (({self.integer(1)} & 7) == 5)", f"    {leaving};"]
        if luck < 0.54:
            count = f"({self.integer(0)} & 15) * sizeof *own"
            return [f"memmove(own + ({self.integer(-1)} & 7), own + 4, {count});"]
        return self.assignment()

    def loop(self, level):
        self.names += 1
        name, trips = f"i{self.names}", self.random.randint(2, MOST_TRIPS)
        bounds = [(trips, trips), (trips, trips), ("n", MOST_TRIPS), (f"(int)({self.integer(0)} & 7)", 7)]
        bound, most = self.random.choice([*bounds, *self.counters.items()])
        head = f"for (int {name} = 0; {name} < {bound}; {name}++) {{"
        if self.chance(0.15):
            head = f"for (int {name} = {bound} - 1; {name} >= 0; {name}--) {{"
        self.counters[name] = most
        is_plain = self.chance(0.35)
        count = self.random.randint(1, 3)
        body = (
            indented([self.assignment()[0] for _ in range(count)])
            if is_plain
            else self.block(level + 1, count)
        )
        del self.counters[name]
        unrolls = is_plain and count < 3 and self.chance(0.5)
        return [*[f"#pragma unroll {self.random.choice([2, 4])}"] * unrolls, head, *body, "}"]


def indented(lines):
    return [f"    {line}" for line in lines]


def values(rng, dtype):
    """Small numbers, so that indices collide, among others of every size."""
    if dtype.names:
        records = np.zeros(LENGTH, dtype)
        for name in dtype.names:
            records[name] = values(rng, dtype[name])
        return records
    anything = np.frombuffer(rng.bytes(LENGTH * dtype.itemsize), dtype)
    small = (rng.standard_normal(LENGTH) * 20 if dtype.kind == "f" else rng.integers(0, 6, LENGTH)).astype(
        dtype
    )
    return np.where((rng.random(LENGTH) < 0.6) | (anything != anything), small, anything)
