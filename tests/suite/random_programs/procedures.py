"""The kinds of random procedure. Each draws its choices when it is made, and has `c` and `evaluate`."""

from dataclasses import dataclass
from random import Random

from . import arithmetic
from .reference import MASK, Tally, digest, fold, fresh, mix, paint, part, touch


@dataclass(frozen=True)
class Scope:
    """What a program's procedures choose from."""

    chance: Random
    prefix: str
    callees: list[str]
    leaves: list[str]
    homes: list[str]
    largest_frame: int

    def width(self):
        return self.chance.choice([1, 2, 4])


class Call:
    """An invoke of any procedure, or of a leaf once the fuel has run out."""

    def __init__(self, scope):
        self._callee, self._leaf = scope.chance.choice(scope.callees), scope.chance.choice(scope.leaves)

    def c(self, x, fuel, span, out, slot, tally="shared"):
        arguments = f"({x}, {fuel}, {span}, {tally}, {out}, {slot});"
        return f"if ({fuel} > 0) {self._callee}{arguments} else {self._leaf}{arguments}"

    def __call__(self, run, x, fuel, span, tally):
        return run.invoke(self._callee if fuel > 0 else self._leaf, x, fuel, span, tally)


class Leaf:
    """Does some arithmetic, writes over its span, and adds to the tally."""

    def __init__(self, scope):
        chance, self._width = scope.chance, scope.width()
        self._kind = chance.choice(
            [arithmetic.integer] * 2 + [arithmetic.float_bits] * 2 + [arithmetic.double_bits]
        )
        self._expression, self._blend = self._kind(chance), chance.random() < 0.5
        self._add = chance.choice(
            [
                "tally->sum += x",
                "atomic_fetch_sub_explicit(&tally->sum, -x, memory_order_relaxed)",
                "add_by_exchange(&tally->sum, x)",
                None,
            ]
        )

    def c(self):
        return f"""
            x = mix(x, {self._expression.c});
            {f"x = touch(span, x, {self._width});" if self._blend else f"paint(span, x, {self._width}, 0);"}
            {self._add or "atomic_fetch_xor(&tally->bits, x)"};
            SYNC(x, out, done);"""

    def evaluate(self, run, x, fuel, span, tally):
        run.codelets += 1
        run.seen.add(self._kind.__name__)
        x = mix(x, self._expression.value(x))
        if self._blend:
            x = touch(span, x)
        else:
            paint(span, x, blend=False)
        if self._add:
            tally.sum = (tally.sum + x) & MASK
        else:
            tally.bits ^= x
        return x


class Fork:
    """A recursion like fib's, whose base case is simple enough for a compiler to run in place."""

    def __init__(self, scope, name):
        self._name, self._other, self._width = name, Call(scope), scope.width()

    def c(self):
        return f"""
            uint32_t a, b;
            #pragma codir cod id(check) dep(0, 0)
            {{
                if (fuel < 2) {{
                    SYNC(x, out, done);
                }} else {{
                    {self._name}(x + 1, fuel / 2, part(span, 0, 2), tally, &a, join);
                    {self._other.c("~x", "fuel / 3", "part(span, 1, 2)", "&b", "join", "tally")}
                }}
            }}
            #pragma codir cod id(join) dep(2, 2)
            {{
                SYNC(touch(span, mix(a, b), {self._width}), out, done);
            }}"""

    def evaluate(self, run, x, fuel, span, tally):
        run.codelets += 1
        if fuel < 2:
            return x
        run.codelets += 1
        run.seen.add("Fork")
        a = run.invoke(self._name, (x + 1) & MASK, fuel // 2, part(span, 0, 2), tally)
        b = self._other(run, x ^ MASK, fuel // 3, part(span, 1, 2), tally)
        return touch(span, mix(a, b))


class Owner:
    """Reads some bytes, has the tasks of a pattern overwrite them, and reads them again.

    The pattern's C finds them as `work`, its fuel as `left`, its tally as `shared`, and its number as `seed`.
    """

    def __init__(self, scope, pattern):
        chance, self._scope, self._pattern = scope.chance, scope, pattern(scope)
        self._home, self._size = chance.choice(scope.homes), chance.randint(1, 40)
        self._padding = chance.choice([chance.randrange(4), chance.randrange(scope.largest_frame)])
        self._widths = scope.width(), scope.width(), scope.width()
        self._has_tally = chance.random() < 0.4
        self._tail = Call(scope) if chance.random() < 0.3 else None

    def c(self):
        size, pool = self._size, f"{self._scope.prefix}pool"
        start = {
            "span": None,
            "frame": f"room + {self._padding}",
            "heap": f"allocate({size})",
            "global": f"{pool} + atomic_fetch_add(&{pool}_used, {size})",
        }[self._home]
        tail = self._tail and self._tail.c("value", "fuel / 4", "span", "out", "done", "tally")
        ending = f"""value = mix(value, digest(work, {self._widths[2]}));
            {"value = mix(mix(value, own.sum), own.bits);" * self._has_tally}
            {"free(work.at);" * (self._home == "heap")}
            {f"value = touch(span, value, {self._widths[0]});" * (self._home != "span")}
            {tail or "SYNC(value, out, done);"}"""
        return f"""
            {f"uint8_t room[{self._padding + size}];" * (self._home == "frame")}
            {"Tally own = {0}, *shared = &own;" if self._has_tally else "Tally *shared = tally;"}
            Span work = {f"paint((Span){{{start}, {size}}}, x, {self._widths[0]}, 0)" if start else "span"};
            uint32_t seed = mix(x, digest(work, {self._widths[1]}));
            int left = fuel * 3 / 4;
            {self._pattern.c(ending)}"""

    def evaluate(self, run, x, fuel, span, tally):
        run.seen |= {type(self._pattern).__name__, self._home}
        run.claimed += self._size * (self._home == "global")
        work = span if self._home == "span" else fresh(self._size, x)
        shared, left = Tally() if self._has_tally else tally, fuel * 3 // 4
        value = self._pattern.evaluate(run, mix(x, digest(work)), left, work, shared)
        value = mix(value, digest(work))
        if self._has_tally:
            value = fold(value, [shared.sum, shared.bits])
        if self._home != "span":
            value = touch(span, value)
        if self._home == "frame" and self._padding > 1024:
            run.seen.add("big frame")
        if self._tail:
            run.seen.add("tail invoke")
            value = self._tail(run, value, fuel // 4, span, tally)
        return value
