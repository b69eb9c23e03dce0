"""Seeded random loop nests, each as plain C and as C that prints its accesses."""

import random
from dataclasses import dataclass, field

PARAMETERS = (
    "int n, int m, int p, int *restrict a, int *restrict b, int (*restrict c)[256], "
    "struct pair *restrict q, const int *restrict d"
)


@dataclass(frozen=True)
class Code:
    """The same C twice."""

    plain: str
    traced: str


def code(pattern, *parts, traced=None):
    parts = [part if isinstance(part, Code) else Code(str(part), str(part)) for part in parts]
    return Code(
        pattern.format(*(p.plain for p in parts)), (traced or pattern).format(*(p.traced for p in parts))
    )


def read(place):
    return code("{}", place, traced="READ({})")


def write(place, value):
    return code("{} = {};", place, value, traced="WRITE({}, {});")


def lines(parts):
    return code("\n".join(["{}"] * len(parts)), *parts)


HELPERS = lines(
    [
        code("static int least(int x, int y) {{ return x < y ? x : y; }}"),
        code("static int most(int x, int y) {{ if (x > y) return x; return y; }}"),
        code("static void put(int *to, int x) {{ {} }}", write("*to", "x")),
        code(
            "static int get(const int *from, int k) {{ if (k < -2) return 0; return {}; }}", read("from[k]")
        ),
        code("static void row(int *to, int k) {{ while (k-- > 0) {} }}", write("*to++", "k")),
        code(
            "static int find(const int *in, int k) "
            "{{ for (int z = 0; z < k; z++) if ({} == 1) return z; return 0; }}",
            read("in[z]"),
        ),
    ]
)


@dataclass
class Nest:
    """`paths` has the inner loops around each site. `signs` are of the steps of its perfect nest."""

    seed: int
    paths: dict = field(default_factory=dict)
    signs: list = field(default_factory=list)

    def __post_init__(self):
        self._random = random.Random(self.seed)
        self._names, self._loops, self._sites = [], [], 0
        self._oddness = self._random.choice([0.05, 0.15, 0.35])
        self._habits = {}
        self.is_live = self._chance(0.4)
        self.name = f"nest_{self.seed}"
        self._perfect = self._random.choice([1, 1, 2, 2, 3])
        self.body = self._loop()

    @property
    def plain(self):
        result = "s + t" if self.is_live else "s"
        return (
            f"int {self.name}({PARAMETERS}, int s, int t)\n"
            f"{{\nint i0, i1, i2, i3;\n{self.body.plain}\nreturn {result};\n}}\n"
        )

    def _chance(self, share):
        return self._random.random() < share

    def _pick(self, *options):
        return self._random.choice(options)

    def _odd(self):
        return self._chance(self._oddness)

    def _site(self):
        self._sites += 1
        self.paths[self._sites] = tuple(self._loops[1:])
        return self._sites

    def _at(self, statement):
        return code("{}", statement, self._site(), traced="site = {1}; {0}")

    def _name(self):
        return self._pick(*self._names, *self._names, self._pick("n", "p", "1"))

    def _affine(self):
        x, y, k = self._name(), self._name(), self._random.randint(1, 3)
        if self._odd():
            return self._pick(
                *(f"({x} - {y}) / {k + 1}", f"({x} + p) % {k + 1}", f"least({x}, {y})", f"most({x}, {k})"),
                *(f"({x} >> 1)", f"({x} & {k})", f"(unsigned char)({x} * 64)", f"(signed char)({x} + 125)"),
                *(f"({x} < {y} ? {x} : {k})", f"{x} * {x}", f"{x} % (n * n + 1)", f"(int)({x} - 1u)"),
                *(f"{x} % (m < 1 ? 1 : m)", f"{x} + n / (p * p + 1)", f"({x} + 2) * (1 << (p & 1))"),
            )
        return self._pick(
            x, x, x, f"{x} + {k}", f"{x} - {k}", f"{k} * {x}", f"{x} + {y}", f"n - {x}", f"{x} - {y}"
        )

    def _index(self, array):
        """An array is mostly used in one way, or few loops would be parallel."""
        if self._odd():
            return self._pick(code("{}", self._affine()), code("{}", self._affine()), self._data())
        x, y, z = [*self._names, "0", "0"][:3]
        shapes = [
            *(x, x, f"2 * {x} + 1", f"n - {x}", y, f"{x} * 8 + {y}", f"{x} * m + {y}", f"{x} * m + {y}"),
            *(f"{y} * n + {x}", f"({x} * m + {y}) * n + {z}", f"{x} * (m + 1) + {y}", f"{x} * p + {y}"),
            *(f"p + {x} * m + m - 1 - {y}", f"{x} * n + {x}", f"{x} / (n | 1) * (n | 1) + {x} % (n | 1)"),
        ]
        habit = self._habits.setdefault(array, self._random.randrange(len(shapes)))
        return code(shapes[habit] + self._pick(*[""] * 10, " + 1", " - 1", " + m", " - n"))

    def _data(self):
        return read(f"d[{self._affine()}]")

    def _place(self, *arrays):
        array = self._pick(*arrays)
        if array == "c":
            x, y = [*self._names, "0"][:2]
            x, y = self._pick((x, y), (x, y), (x, y), (f"{x} - 1", f"{y} + 1"), (f"{x} - 1", y), (y, x))
            return code(f"c[{x}][100 + {y}]")
        if array == "q":
            return code("q[{}].{}", self._index(array), self._pick("x", "y"))
        return code("{}[{}]", array, self._index(array)) if array in "ab" else code(array)

    def _value(self):
        if self._odd():
            return self._pick(
                code("get({}, {})", self._pick("a", "b"), self._index("a")),
                code("find(b + {}, m)", self._index("b")),
                code("({} ? {} : 1)", self._condition(), read(self._place("a", "b"))),
                read("s"),
                read("t"),
            )
        return self._pick(
            read(self._place(*"aabcq")), read(self._place(*"bbc")), self._data(), code(self._name())
        )

    def _condition(self):
        x, y = self._affine(), self._affine()
        simple = code(f"({x}) {self._pick('<', '<=', '==', '!=', '>')} ({y})")
        return self._pick(
            *(simple, simple, code(f"({x}) % 2 == 0"), code("{} > 1", self._data())),
            *(code(f"(unsigned)({x}) - 1 < 2u"), code(f"(unsigned long)({x}) < 3")),
            code("({} {} {} == 2)", simple, self._pick("&&", "||"), self._data()),
        )

    def _simple(self):
        target, value = self._place(*"aaabcq"), self._value()
        if not self._odd():
            return self._pick(
                *[write(target, value)] * 4, code("{} += {};", target, value, traced="ADD({}, {});")
            )
        array, name = self._pick("a", "b"), self._name()
        start, count = code("{} + {}", array, self._affine()), self._pick("2", "most(m, 0)")
        return self._pick(
            code("put(&{}, {});", target, value),
            code("row({} + {} * m, m);", array, name),
            code("memset({}, 0, {} * sizeof(int));", start, count, traced="CLEAR({}, {} * sizeof(int));"),
            code("memmove({}, b + {}, 8);", start, self._affine(), traced="COPY({}, b + {}, 8);"),
            code("{{ int *r = {} + {} * m; {} }}", array, name, write(f"r[{self._name()}]", value)),
            code("{{ int *r = {} ? a : b + 1; {} }}", self._condition(), write(f"r[{name}]", value)),
            write(code("q[{}]", self._index("q")), read(code("q[{}]", self._index("q")))),
        )

    def _statement(self):
        kind = self._pick(
            *["simple"] * 7, "if", "if", "loop", "loop", "sum", "private", "local", "jump", "switch"
        )
        if kind == "loop" and len(self._loops) < 3:
            return self._loop()
        if kind == "if":
            head = self._at(code("if ({})", self._condition()))
            tail = code("{{ {} }}", self._statement())
            return code("{} {} else {{ {} }}", head, tail, self._statement() if self._chance(0.4) else "")
        if kind == "switch" and self._odd():
            head, first, second = (
                self._at(code("switch ({})", self._affine())),
                self._simple(),
                self._simple(),
            )
            cases = (
                self._at(first),
                self._pick("break;", ""),
                self._pick("default", "case 2"),
                self._at(second),
            )
            return code("{} {{ case 1: ; {} {} {}: ; {} }}", head, *cases)
        if kind == "sum":
            return self._at(code("s += {};", self._value(), traced="ADD(s, {});"))
        if kind == "private":
            place = self._pick("t", "t", "b[0]", f"b[{self._names[-1]}]")
            first = self._at(write(place, self._value()))
            return lines([first, self._at(write(self._place("a", "c"), read(place)))])
        if kind == "local":
            name, first, change = f"k{self._site()}", self._affine(), self._pick("", "++", " *= 2")
            head = self._at(code("int {} = {}; if ({}) {}{};", name, first, self._condition(), name, change))
            self._names.append(name)
            made = code("{{ {} {} }}", head, self._at(write(f"a[{name}]", self._value())))
            self._names.pop()
            return made
        if kind == "jump" and (len(self._loops) > 1 or self._odd()):
            word = self._pick("break", "continue") if len(self._loops) > 1 else "continue"
            return self._at(code("if ({}) {};", self._condition(), word))
        return self._at(self._simple())

    def _header(self, name):
        """With the sign of its step."""
        outer = self._names[-1] if self._names else "0"
        low = (
            self._pick("0", "0", "0", "1", outer, f"{outer} + 1")
            if not self._odd()
            else self._pick("p", "-2")
        )
        high = self._pick(*["m" if len(self._loops) == 1 else "n"] * 4, "n - 1", "3", f"{outer} + 2")
        if self._odd():
            high = self._pick(f"least(n, {outer} + 2)", "(n + m) / 2", "m", read(f"d[{outer}]"))
        declared = self._pick("int ", "int ", "", "long ") + name
        if self._chance(0.15):
            return code(
                "for ({} = {}; {} >= {}; {} -= {})", declared, high, name, low, name, self._pick(1, 1, 2)
            ), -1
        test = code("{} {} {}", name, self._pick("<", "<", "<", "<="), high)
        if self._loops and self._odd():
            test = code("{} && {}", test, self._pick(f"{name} != p", read(f"d[{name}]")))
        return code("for ({} = {}; {}; {} += {})", declared, low, test, name, self._pick(1, 1, 1, 1, 2, 3)), 1

    def _loop(self):
        depth = len(self._loops)
        name = f"i{depth}"
        header, sign = self._header(name)
        header = self._at(code("{}", header, depth, traced="turn[{1}] = -1; {0}"))
        self._names.append(name)
        self._loops.append(self._sites)
        self.signs += [sign] * (len(self.signs) < self._perfect)
        if len(self.signs) < self._perfect:
            body = self._loop()
        else:
            body = lines([self._statement() for _ in range(self._pick(1, 1, 2, 3))])
        self._names.pop()
        self._loops.pop()
        traced = "{0} {{ turn[{2}]++; value[{2}] = {3};\n{1}\n}}"
        return code("{} {{\n{}\n}}", header, body, depth, name, traced=traced)
