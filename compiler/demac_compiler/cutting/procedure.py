"""Writes one procedure that waits as a leaf, as a codelet and its join, or as a codelet that resumes."""

from collections.abc import Collection

from ..frontend import syntax
from ..frontend.outline import View
from ..frontend.syntax import Run, Statement
from ..frontend.tokens import split
from ..frontend.variables import Variables
from ..frontend.weaving import Weaver, directive
from ..libclang import Kind, Node, is_only_read
from .storage import ALLOCA, ARENA, Storage
from .waits import JOIN, Waits, is_exit, is_fork, is_wait

_RELAY, _STATE = "codir_relay", "codir_state"
_NEED_A_STACK = ("setjmp", "_setjmp", "sigsetjmp", "__builtin_setjmp")


class Cutter:
    def __init__(
        self, view: View, function: Node, block: Run, procedures: Collection[str], weaver: Weaver
    ) -> None:
        self._weaver, self._root = weaver, syntax.parse(block)
        self._variables = variables = Variables(view, function)
        words = {token.text for token in block}
        self._has_relay = _RELAY in words
        has_addresses = (
            any(variable.is_automatic and variable.leaks for variable in variables.all)
            or any(n.kind == Kind.COMPOUND_LITERAL_EXPR and not is_only_read(n) for n in variables.nodes)
            or not words.isdisjoint((*ALLOCA, _RELAY))
        )
        self._waits = Waits(self._root, procedures, may_pass_done=not has_addresses)
        self._check()
        self._storage = Storage(view, variables, self._waits, weaver)
        self._join = self._storage.names.fresh("resume" if self._waits.resumes else "join")
        self._storage.aliases[_RELAY] = self._storage.names.fresh("subtasks")
        self._last_forks = self._waits.last_forks
        for point in self._waits.points:
            if not all(self._storage.is_visible(point, fork) for fork in self._last_forks):
                self._last_forks = set()

    def _check(self) -> None:
        for statement in self._root.walk():
            for token in statement.head:
                if token.text == "return":
                    raise token.error("a function that waits cannot return from inside an expression")
                if token.text in _NEED_A_STACK and self._waits.points:
                    raise token.error(
                        f"a function that waits has no stack to go back to, so it cannot use `{token.text}`"
                    )
            if statement.kind == "goto" and statement.head[0].text == "*":
                raise statement.head[0].error("a function that waits cannot jump to a computed label")

    def preamble(self) -> str:
        return directive("#include <codir_arena.h>") if self._storage.has_arena else ""

    def body(self) -> str:
        waits, storage, root = self._waits, self._storage, self._root
        first, last = (self._weaver.at(token) for token in (root.tokens[0], root.tokens[-1]))
        code = f"{' '.join(storage.opening)} {self._sequence(root.parts)} {self._exit(root)}"
        if not waits.points and not waits.exits:
            return f"{first}{{ {' '.join(storage.frame)} {code} {last}}}"
        frame = list(storage.frame)
        if waits.resumes:
            frame.append(f"int {_STATE} = 0;")
            codelets = self._codelet(root, self._join, "0, 1", self._resuming(code))
        else:
            count = 1 if waits.forks is None else waits.forks + (not self._last_forks)
            codelets = self._codelet(root, storage.names.fresh("start"), "0, 0", code)
            codelets += self._codelet((waits.points or [root])[0], self._join, f"{count}, 0", self._rest())
        if self._has_relay:
            frame.append(f"codir_slot {_RELAY}_to;")
            codelets += self._codelet(root, storage.aliases[_RELAY], "1, 1", f"SIGNAL(({_RELAY}_to));")
        return f"{first}{{ {' '.join(frame)} {codelets} {last}}}"

    def _codelet(self, place: Statement, name: str, counts: str, code: str) -> str:
        pragma = directive(f"#pragma codir cod id({name}) dep({counts})")
        return f"{self._weaver.at(place.tokens[0])}{pragma} {{ {code} }}"

    def _resuming(self, code: str) -> str:
        cases = [f"case {k}: goto codir_resume{k};" for k in range(1, len(self._waits.points) + 1)]
        cases += [f"case -1: {self._finish()}"] * bool(self._waits.exits)
        return f"switch ({_STATE}) {{ {' '.join(cases)} }} {code}"

    def _rest(self) -> str:
        """What follows the only wait: the rest of each block around it."""
        if not self._waits.points:
            return self._finish(returns=False)
        point, levels = self._waits.points[0], []
        for inner, outer in zip([point, *point.ancestors()], point.ancestors(), strict=False):
            if outer.kind == "{" and (rest := outer.parts[outer.parts.index(inner) + 1 :]):
                levels.append(rest)
        code = [
            f"{{ {self._sequence(rest)} }}" if len(levels) > 1 else self._sequence(rest) for rest in levels
        ]
        declared = self._storage.redeclare(point, [statement for rest in levels for statement in rest])
        return f"{declared}{' '.join(code)} {self._exit(self._root)}"

    def _sequence(self, statements: list[Statement]) -> str:
        """Without a codelet that resumes, what follows the wait in its block belongs to the join alone."""
        texts = []
        for statement in statements:
            texts.append(self._statement(statement))
            if not self._waits.resumes and self._always_waits(statement):
                break
        return " ".join(texts)

    def _always_waits(self, statement: Statement) -> bool:
        is_block = statement.kind == "{"
        return statement in self._waits.points or (is_block and any(map(self._always_waits, statement.parts)))

    def _statement(self, statement: Statement, *, alone: bool = False) -> str:
        """With `alone`, the text is one statement."""
        kind, spell = statement.kind, self._storage.spell
        at, head = self._weaver.at(statement.tokens[0]), spell(statement.head)
        if kind == "{":
            return f"{at}{{ {self._sequence(statement.parts)} {self._weaver.at(statement.tokens[-1])}}}"
        if special := self._special(statement):
            return f"{at}{{ {special} }}" if alone else at + special
        if kind == "for":
            return self._for(statement)
        parts = [self._statement(part, alone=kind not in ("label", "case")) for part in statement.parts]
        if kind == "do":
            return f"{at}do {parts[0]} while ({head});"
        if kind in ("if", "while", "switch"):
            return f"{at}{kind} ({head}) {' else '.join(parts)}"
        if kind in ("label", "case"):
            is_label = not statement.head[0].is_directive
            return (
                f"{head} {';' * is_label}{''.join(parts)}"
                if not alone or not is_label
                else f"{{ {head} ;{''.join(parts)} }}"
            )
        return spell(statement.tokens)

    def _for(self, loop: Statement) -> str:
        first, step, body = loop.parts
        moved, spell = self._special(first), self._storage.spell
        clauses = f"{'' if moved else spell(first.head)}; {spell(loop.head)}; {spell(step.head)}"
        text = f"{self._weaver.at(loop.tokens[0])}for ({clauses}) {self._statement(body, alone=True)}"
        return f"{{ {moved} {text} }}" if moved else text

    def _special(self, statement: Statement) -> str:
        """The statements that take the place of a fork, a wait, an exit or a declaration that moves."""
        head = statement.head
        if is_exit(statement):
            return self._exit(statement) or ";"
        if is_wait(statement):
            return self._wait(statement) if statement in self._waits.points else ";"
        if is_fork(statement):
            return self._fork(statement) if self._waits.is_reached(statement) else ";"
        if (
            statement.kind == ";"
            and head
            and head[0] in self._variables.declarations
            and self._storage.moves(head)
        ):
            return self._storage.declaration(head) or ";"
        return ""

    def _fork(self, fork: Statement) -> str:
        waits, index = self._waits, [token.text for token in fork.head].index(JOIN)
        before, after = (self._storage.spell(run) for run in (fork.head[:index], fork.head[index + 1 :]))
        if fork in waits.tails:
            return f"{before} done{after}; return;"
        invoke = f"{before} {self._join}{after};"
        if waits.forks is None:
            return f"EXPECT(({self._join}), (1)); {invoke}"
        return (
            "".join(self._storage.save(point) for point in waits.points if fork in self._last_forks) + invoke
        )

    def _suspend(self, state: int) -> str:
        if self._last_forks:
            return "return;"
        return f"{_STATE} = {state}; " * self._waits.resumes + f"SIGNAL(({self._join})); return;"

    def _wait(self, point: Statement) -> str:
        number = self._waits.points.index(point) + 1
        text = ("" if self._last_forks else self._storage.save(point)) + self._suspend(number)
        return (
            f"{text} codir_resume{number}: {self._storage.restore(point)};" if self._waits.resumes else text
        )

    def _exit(self, statement: Statement) -> str:
        """`return`, `codir_return`, or for the whole body its closing brace."""
        if not self._waits.is_reached(statement):
            return ""
        is_end = statement is self._root
        at = self._weaver.at(statement.tokens[-is_end])
        stored = [
            self._storage.spell(run) for run in split(statement.head[2:-1], ",") if statement.kind == ";"
        ]
        if stored and statement not in self._waits.exits and not self._storage.has_arena:
            return f"{at}SYNC(({stored[0]}), ({stored[1]}), (done)); return;"
        store = f"*({stored[1]}) = ({stored[0]}); " if stored else ""
        return (
            at
            + store
            + (self._suspend(-1) if statement in self._waits.exits else self._finish(returns=not is_end))
        )

    def _finish(self, *, returns: bool = True) -> str:
        return (
            f"codir_close_arena(&{ARENA}); " * self._storage.has_arena
            + "SIGNAL((done));"
            + " return;" * returns
        )
