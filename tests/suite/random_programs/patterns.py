"""Ways for the codelets of an `Owner` to share out its bytes and join again.

`c(ending)` gives declarations and codelets. The last firing defines `value`, and goes on with `ending`.
`evaluate` gives that value, and counts the firings.
"""

from .procedures import Call
from .reference import MASK, digest, fold, fresh, mix, part, touch


class Fan:
    """One codelet invokes up to hundreds of procedures, which are joined in one of four ways."""

    def __init__(self, scope):
        self._call, self._most = Call(scope), scope.chance.choice([3, 12, 400, 400])
        self._join = scope.chance.choice(["count", "expect each", "expect all", "refire"])

    def c(self, ending):
        expects = self._join.startswith("expect")
        dep = {"count": "n, 0", "refire": "1, 1"}.get(self._join, "1, 0")
        return f"""int n = 1 + (left < {self._most} ? left : {self._most}), seen = 0;
            uint32_t *results = allocate(4 * n);
            #pragma codir cod id(spread) dep(0, 0)
            {{
                {"EXPECT(join, n);" * (self._join == "expect all")}
                for (int i = 0; i < n; i++) {{
                    {"EXPECT(join, 1);" * (self._join == "expect each")}
                    {self._call.c("seed + i", "left / n", "part(work, i, n)", "&results[i]", "join")}
                }}
                {"SIGNAL(join);" * expects}
            }}
            #pragma codir cod id(join) dep({dep})
            {{
                {"if (++seen < n) return;" * (self._join == "refire")}
                uint32_t value = seed;
                for (int i = 0; i < n; i++)
                    value = mix(value, results[i]);
                free(results);
                {ending}
            }}"""

    def evaluate(self, run, seed, left, work, tally):
        n = 1 + min(left, self._most)
        run.codelets += 1 + (n if self._join == "refire" else 1)
        run.seen |= {self._join, "wide fan" if n >= 200 else "narrow fan"}
        return fold(
            seed, [self._call(run, (seed + i) & MASK, left // n, part(work, i, n), tally) for i in range(n)]
        )


class Graph:
    """A random graph of codelets. Each reads what ancestors wrote, however many signals lie between."""

    def __init__(self, scope):
        chance, self._width = scope.chance, scope.width()
        self._size = size = chance.randint(2, 7)
        self._calls = [Call(scope) if chance.random() < 0.4 else None for _ in range(size)]
        # The node after the last is the one that ends. A callee can signal only one slot.
        self._next = [
            chance.sample(range(k + 1, size + 1), 1 if call else chance.randint(1, min(3, size - k)))
            for k, call in enumerate(self._calls)
        ]
        ancestors = [set() for _ in range(size + 1)]
        for k, successors in enumerate(self._next):
            for successor in successors:
                ancestors[successor] |= {k, *ancestors[k]}
        self._reads = [chance.sample(sorted(found), min(2, len(found))) for found in ancestors[:size]]
        self._ways = max(1, sum(map(bool, self._calls)))
        self._order = chance.sample(range(size + 1), size + 1)

    def c(self, ending):
        size = self._size
        bodies = [
            *map(self._node, range(size)),
            f"""uint32_t value = seed;
            for (int k = 0; k < {size}; k++)
                value = mix(value, values[k]);
            {ending}""",
        ]
        codelets = (
            f"""#pragma codir cod id(node{k}) dep({sum(k in successors for successors in self._next)}, 0)
            {{
                {bodies[k]}
            }}"""
            for k in self._order
        )
        return "\n".join([f"uint32_t values[{size}];", *codelets])

    def _node(self, k):
        lines, own = [f"uint32_t v = seed ^ {k};"], f"part(work, {k}, {self._size})"
        for read in self._reads[k]:
            lines.append(
                f"v = mix(v, values[{read}] ^ digest(part(work, {read}, {self._size}), {self._width}));"
            )
        if call := self._calls[k]:
            lines.append(call.c("v", f"left / {self._ways}", own, f"&values[{k}]", f"node{self._next[k][0]}"))
        else:
            lines.append(f"values[{k}] = touch({own}, v, {self._width});")
            lines += [f"SIGNAL(node{successor});" for successor in self._next[k]]
        return "\n".join(lines)

    def evaluate(self, run, seed, left, work, tally):
        run.codelets += self._size + 1
        values, parts = [], [part(work, k, self._size) for k in range(self._size)]
        for k, call in enumerate(self._calls):
            v = fold(seed ^ k, [values[read] ^ digest(parts[read]) for read in self._reads[k]])
            values.append(call(run, v, left // self._ways, parts[k], tally) if call else touch(parts[k], v))
        return fold(seed, values)


class Grid:
    """A wavefront over two `each` families. A cell also reads its diagonal, which never signals it."""

    def __init__(self, scope):
        self._call, self._width = Call(scope), scope.width()
        self._rows, self._columns = scope.chance.randint(1, 4), scope.chance.randint(1, 4)

    def c(self, ending):
        most = self._rows * self._columns
        return f"""int columns = 1 + seed % {self._columns}, n = {self._rows} * columns;
            uint32_t results[{most}];
            uint{8 * self._width}_t cells[{most}];
            #pragma codir cod id(begin) each(i, n) dep((i >= columns) + (i % columns > 0), 0)
            {{
                uint32_t v = seed + i;
                if (i >= columns && i % columns) {{
                    int diagonal = i - columns - 1;
                    v = mix(v, cells[diagonal] ^ digest(part(work, diagonal, n), {self._width}));
                }}
                {self._call.c("v", "left / n", "part(work, i, n)", "&results[i]", "end[i]")}
            }}
            #pragma codir cod id(end) each(i, n) dep(1, 0)
            {{
                uint32_t above = i >= columns ? cells[i - columns] : 0;
                cells[i] = results[i] + above + (i % columns ? cells[i - 1] : 0);
                if (i + columns < n)
                    SIGNAL(begin[i + columns]);
                if ((i + 1) % columns)
                    SIGNAL(begin[i + 1]);
                if (i == n - 1)
                    SIGNAL(corner);
            }}
            #pragma codir cod id(corner) dep(1, 0)
            {{
                uint32_t value = seed;
                for (int i = 0; i < n; i++)
                    value = mix(value, results[i] ^ cells[i]);
                {ending}
            }}"""

    def evaluate(self, run, seed, left, work, tally):
        columns = 1 + seed % self._columns
        n, cells, value = self._rows * columns, {}, seed
        run.codelets += 2 * n + 1
        for i in range(n):
            (row, column), v = divmod(i, columns), (seed + i) & MASK
            if row and column:
                v = mix(v, cells[row - 1, column - 1] ^ digest(part(work, i - columns - 1, n)))
            result = self._call(run, v, left // n, part(work, i, n), tally)
            total = result + cells.get((row - 1, column), 0) + cells.get((row, column - 1), 0)
            cells[row, column] = total % 256**self._width
            value = mix(value, result ^ cells[row, column])
        return value


class Rounds:
    """A codelet that fires again and again, and deals the same bytes to its callees in a new order."""

    def __init__(self, scope):
        self._calls = [Call(scope) for _ in range(scope.chance.randint(1, 3))]
        self._rounds, self._width = scope.chance.randint(2, 5), scope.width()

    def c(self, ending):
        n, fuel = len(self._calls), f"left / {len(self._calls) * self._rounds}"
        invokes = "\n".join(
            call.c(f"value ^ {k}", fuel, f"part(work, ({k} + rounds) % {n}, {n})", f"&results[{k}]", "again")
            for k, call in enumerate(self._calls)
        )
        return f"""uint32_t value = seed, results[{n}] = {{0}};
            int rounds = 0;
            #pragma codir cod id(again) dep(0, {n})
            {{
                for (int k = 0; k < {n}; k++)
                    value = mix(value, results[k]);
                if (rounds++ < {self._rounds}) {{
                    value = touch(work, value, {self._width});
                    {invokes}
                    return;
                }}
                {ending}
            }}"""

    def evaluate(self, run, seed, left, work, tally):
        n = len(self._calls)
        run.codelets += self._rounds + 1
        value, fuel = fold(seed, [0] * n), left // (n * self._rounds)
        for turn in range(1, self._rounds + 1):
            value = touch(work, value)
            results = [
                call(run, value ^ k, fuel, part(work, (k + turn) % n, n), tally)
                for k, call in enumerate(self._calls)
            ]
            value = fold(value, results)
        return value


class Relay:
    """A slot goes down a chain of tail invokes, whose last answers it with SYNC_COPY."""

    def __init__(self, scope):
        self._call, self._hops = Call(scope), scope.chance.randint(1, 6)

    def c(self, ending):
        return f"""uint32_t box[3] = {{0}}, result;
            #pragma codir cod id(post) dep(0, 0)
            {{
                courier(seed + box[1], seed % {self._hops}, work, box, arrived, join);
            }}
            #pragma codir cod id(arrived) dep(1, 0)
            {{
                {self._call.c("mix(mix(box[0], box[1]), box[2])", "left", "work", "&result", "join")}
            }}
            #pragma codir cod id(join) dep(2, 0)
            {{
                uint32_t value = result;
                {ending}
            }}"""

    def evaluate(self, run, seed, left, work, tally):
        couriers, x = 1 + seed % self._hops, seed
        run.codelets += 3
        run.count_leaves(couriers)
        for _ in range(couriers):
            x = touch(work, x)
        return self._call(run, fold(x, [x ^ MASK, x * 3 & MASK]), left, work, tally)


class Rally:
    """Two instances that hold each other's slots take turns at some bytes, and a third works beside them."""

    def __init__(self, scope):
        self._call, self._turns, self._width = Call(scope), scope.chance.randint(1, 6), scope.width()

    def c(self, ending):
        return f"""codir_slot theirs;
            uint32_t ball = seed, result;
            #pragma codir cod id(serve) dep(0, 0)
            {{
                partner(~seed, {self._turns}, part(work, 0, 2), &theirs, mine, join);
                {self._call.c("seed", "left", "part(work, 1, 2)", "&result", "join")}
            }}
            #pragma codir cod id(mine) dep(1, 1)
            {{
                SYNC(touch(part(work, 0, 2), ball, {self._width}), &ball, theirs);
            }}
            #pragma codir cod id(join) dep(2, 0)
            {{
                uint32_t value = mix(ball, result);
                {ending}
            }}"""

    def evaluate(self, run, seed, left, work, tally):
        run.tps += 1
        run.codelets += 3 + 2 * self._turns
        ours, theirs = seed, seed ^ MASK
        for _ in range(self._turns):
            ours = touch(part(work, 0, 2), ours)
            theirs = touch(part(work, 0, 2), theirs)
        return mix(ours, self._call(run, seed, left, part(work, 1, 2), tally))


class Handover:
    """One task allocates a block, a second works on it, and a third frees it."""

    def __init__(self, scope):
        self._call, self._blocks = Call(scope), scope.chance.randint(1, 4)

    def c(self, ending):
        n = self._blocks
        return f"""Span blocks[{n}];
            uint32_t results[{n}];
            #pragma codir cod id(order) each(i, {n}) dep(0, 0)
            {{
                make_block(mix(seed, i), &blocks[i], made[i]);
            }}
            #pragma codir cod id(made) each(i, {n}) dep(1, 0)
            {{
                {self._call.c("digest(blocks[i], 4)", f"left / {n}", "blocks[i]", "&results[i]", "used[i]")}
            }}
            #pragma codir cod id(used) each(i, {n}) dep(1, 0)
            {{
                free_block(touch(part(work, i, {n}), results[i], 1), blocks[i], &results[i], join);
            }}
            #pragma codir cod id(join) dep({n}, 0)
            {{
                uint32_t value = seed;
                for (int i = 0; i < {n}; i++)
                    value = mix(value, results[i]);
                {ending}
            }}"""

    def evaluate(self, run, seed, left, work, tally):
        n, value = self._blocks, seed
        run.codelets += 3 * n + 1
        run.count_leaves(2 * n)
        for i in range(n):
            block = fresh(1 + mix(seed, i) % 40, mix(seed, i))
            result = self._call(run, digest(block), left // n, block, tally)
            value = mix(value, touch(block, touch(part(work, i, n), result)))
        return value


PATTERNS = (Fan, Fan, Graph, Graph, Grid, Rounds, Relay, Rally, Handover)
