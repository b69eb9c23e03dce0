"""Properties of a block, and their proof by k-induction with Yosys and ABC."""

import re

from amaranth import Cat, ClockDomain, Module, Mux, Signal, Value
from amaranth.back import rtlil
from amaranth.lib.wiring import In

from demac_toolchain import yosys
from tests.hdl.proofs.inside import Inside

# Dropping `init` leaves every flip-flop and memory arbitrary at first. Only a cycle of reset tames them.
_READ = (
    "read_rtlil proof.il; hierarchy -top top; proc -norom -noopt; flatten; memory_collect; memory_map; "
    "setattr -unset init w:* w:started %d; setundef -anyseq; opt_expr -keepdc; opt_clean"
)
_WRITE = (
    "delete -output o:* w:reached %d; dffunmap; pmuxtree; aigmap; techmap; "
    "aigmap; write_aiger -zinit proof.aig"
)
_K = 2
_SECONDS = 500


class Proof:
    """Blocks, ghost logic in `m`, and statements about both. A statement under an `If` holds only there.

    A *claim* is what users may rely on. A *lemma* ties the block's state to the ghosts', so that the claims
    become inductive. It is proved too. A *cover* is a situation that the assumptions must leave possible.
    """

    def __init__(self):
        self.m = Module()
        self.m.submodules.history = self._history = Module()  # outside any `If`
        self._ports, self._assumptions = [], []
        self._claims, self._lemmas, self._covers = {}, {}, {}

    def add(self, block):
        """Adds a block. The inputs that nothing drives can do anything in any cycle."""
        inside = Inside.of(block)
        self.m.submodules += inside.fragment
        for memory in inside.memories():
            memory.scramble_collisions(self.m, self.anything)
        inputs = (Value.cast(it) for _, member, it in block.signature.flatten(block) if member.flow == In)
        self._ports += [signal for signal in inputs if isinstance(signal, Signal)]
        return inside

    def anything(self, shape=1):
        """A value that can change in any cycle."""
        signal = Signal(shape, name="anything")
        self._ports.append(Value.cast(signal))
        return signal

    def any_constant(self, shape, name):
        signal = Signal(shape, name=name, reset_less=True)
        self._history.d.sync += signal.eq(signal)
        return signal

    def past(self, value):
        """The value a cycle ago, or zero just after reset."""
        before = Signal(Value.cast(value).shape())
        self._history.d.sync += before.eq(value)
        return before

    def is_steady(self, valid, ready, *payload):
        """The rule of a handshake: what is offered stays, unchanged, until it is taken."""
        return ~self.past(valid & ~ready) | (valid & (Cat(payload) == self.past(Cat(payload))))

    def assume(self, condition):
        self._assumptions.append(self._statement("assumption", condition, 1))

    def claim(self, name, condition):
        self._record(self._claims, "claim", name, condition, 1)

    def lemma(self, name, condition):
        self._record(self._lemmas, "lemma", name, condition, 1)

    def cover(self, name, condition):
        self._record(self._covers, "cover", name, condition, 0)

    def prove(self, folder, *, reach):
        """Proves the claims and lemmas for all time, and finds a trace of `reach` cycles to each cover.

        The base case is that they hold for two cycles after reset. The step is that whenever they have held
        for two cycles, from any state at all, they hold in the next.
        """
        statements = {**self._claims, **self._lemmas}
        checker = _Checker(self.m, Cat(self._assumptions).all(), folder)
        held = checker.has_held(Cat(statements.values()).all())
        targets = {f"base case: {name}": checker.from_reset & ~it for name, it in statements.items()}
        targets |= {f"step: {name}": ~checker.from_reset & held & ~it for name, it in statements.items()}
        checker.build(targets, self._covers, self._ports)

        broken = checker.find(list(targets), _K)
        assert not broken, f"{broken!r} fails: see {checker.draw(broken, _K)}"
        missed = [name for name in self._covers if not checker.reaches(name, reach)]
        assert self._covers and not missed, f"the assumptions rule out {missed}"

    def refutes(self, claim, folder, *, reach):
        """Whether some trace of `reach` cycles from reset breaks a claim. Lemmas play no part."""
        checker, targets = (
            _Checker(self.m, Cat(self._assumptions).all(), folder),
            {claim: ~self._claims[claim]},
        )
        checker.build({}, targets, self._ports)
        return checker.reaches(claim, reach)

    def _record(self, statements, kind, name, condition, otherwise):
        assert name not in statements, f"two statements are named {name!r}"
        statements[name] = self._statement(f"{kind}_" + re.sub(r"\W+", "_", name), condition, otherwise)

    def _statement(self, name, condition, otherwise):
        signal = Signal(name=name, init=otherwise)
        self.m.d.comb += signal.eq(Value.cast(condition).bool())
        return signal


class _Checker:
    """Asks whether conditions can come true after the first cycle, by a trace that keeps the assumptions.

    The first state is arbitrary. If `from_reset`, the first cycle is a reset.
    """

    def __init__(self, m, assumed, folder):
        self._m, self._folder, self._outputs = m, folder, {}
        m.domains.sync = self._domain = ClockDomain()
        self.from_reset = Signal(name="from_reset", reset_less=True)
        self._started, was_legal = Signal(name="started", reset_less=True), Signal(reset_less=True)
        self._is_legal = self._started & was_legal & assumed
        m.d.comb += self._domain.rst.eq(self.from_reset & ~self._started)
        m.d.sync += [
            self.from_reset.eq(self.from_reset),
            self._started.eq(1),
            was_legal.eq(Mux(self._started, self._is_legal, self.from_reset | assumed)),
        ]

    def has_held(self, condition):
        """Whether the condition has been true for the last _K cycles."""
        history = Signal(_K, reset_less=True)
        self._m.d.sync += history.eq(Cat(condition, Mux(self._started, history, 0)))
        return history.all()

    def build(self, conditions, conditions_from_reset, inputs):
        conditions = conditions | {name: self.from_reset & it for name, it in conditions_from_reset.items()}
        reached, earlier = (
            Signal(len(conditions), name=name, reset_less=True) for name in ("reached", "earlier")
        )
        now = Cat(self._is_legal & condition for condition in conditions.values())
        self._m.d.comb += reached.eq(Mux(self._started, earlier | now, 0))
        self._m.d.sync += earlier.eq(reached)
        self._outputs = {name: index for index, name in enumerate(conditions)}
        text = rtlil.convert(self._m, ports=[self._domain.clk, reached, *inputs], emit_src=False)
        (self._folder / "proof.il").write_text(text)
        yosys.run(f"{_READ}; {_WRITE}", cwd=self._folder)

    def find(self, names, cycles):
        """One of these neighbouring conditions that can come true in so many cycles, or None if none can."""
        log = self._search(names, f"-F {cycles + 1}")
        if found := re.search(r"Output (\d+) of miter .* was asserted", log):
            return names[int(found[1])]
        assert f"No output asserted in {cycles + 1} frames" in log, log
        return None

    def reaches(self, name, cycles):
        """Whether a trace is found. It need not be the shortest, since ruling out shorter ones is slow."""
        return " was asserted in frame" in self._search([name], f"-S {cycles} -F {cycles + 1}")

    def _search(self, names, frames):
        chosen = f"&read proof.aig; &cone -O {self._outputs[names[0]]} -R {len(names)}; &put"
        return yosys.run_abc(f"{chosen}; bmc3 -g {frames}", cwd=self._folder, timeout=_SECONDS)

    def draw(self, name, cycles):
        """A waveform in which the condition comes true."""
        goal = f"-seq {cycles + 1} -set-at {cycles + 1} reached[{self._outputs[name]}] 1 -timeout {_SECONDS}"
        yosys.run(
            f"{_READ}; tee -q -o trace.txt sat {goal} -show-public -dump_vcd trace.vcd", cwd=self._folder
        )
        return self._folder / "trace.vcd"
