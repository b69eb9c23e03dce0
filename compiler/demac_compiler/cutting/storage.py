"""Decides where each variable of a procedure that waits is kept, and spells its declaration and its uses.

A number or pointer whose address is not taken stays a C local, and is saved and restored around each wait
that it lives across. So loops between waits compile as they would in a plain function.
"""

from collections.abc import Iterator, Sequence

from ..frontend import declarators
from ..frontend.outline import View
from ..frontend.spelling import POINTER, Spelling, spelling_of
from ..frontend.syntax import Run, Statement
from ..frontend.tokens import Token, closer
from ..frontend.variables import Names, Variable, Variables
from ..frontend.weaving import Weaver
from ..libclang import Kind, Node, is_const, is_only_read, is_variably_modified
from .waits import Waits, is_fork

ARENA = "codir_memory"
ALLOCA = ("alloca", "__builtin_alloca")
_SIZE = "__SIZE_TYPE__"


class Storage:
    """`frame` holds the frame's declarations, and `opening` what the first firing does first."""

    def __init__(self, view: View, variables: Variables, waits: Waits, weaver: Weaver) -> None:
        self._view, self._variables, self._waits, self._weaver = view, variables, waits, weaver
        root = waits.root
        self.names = Names([token.text for token in root.tokens] + [p.name for p in variables.parameters])
        self.frame: list[str] = []
        self.opening: list[str] = []
        self.aliases: dict[str, str] = {}
        """The names that users see, for words of <codir_waits.h>."""
        self._texts: dict[Variable, str] = {}
        self._framed: dict[Variable, tuple[str, ...]] = {}
        self._saved: dict[Variable, str] = {}
        self._inserted: dict[Token, tuple[str, str]] = {}
        self._homes = {
            variables.of[view.token(node)]: statement
            for statement in root.walk()
            if statement.kind == ";" and statement.head
            for node in variables.declared_by(statement.head[0])
            if node.kind == Kind.VAR_DECL and node.is_automatic
        }
        self._stops = [*waits.points, *waits.exits]
        self._live = self._liveness()
        self.has_arena = bool(self._stops) and any(token.text in ALLOCA for token in root.tokens)
        for variable in variables.parameters:
            self._place_parameter(variable)
        for variable in self._homes:
            self._place(variable)
        self._keep_literals()
        if self.has_arena:
            self.frame.append(f"codir_arena {ARENA};")
            self.opening.insert(0, f"codir_open_arena(&{ARENA});")

    def _liveness(self) -> dict[Statement, set[Variable]]:
        """The variables whose values may be read after each wait."""
        of, steps = self._variables.of, self._waits.flow.reachable
        used, killed = {}, {}
        for step in steps:
            head = step.statement.head
            assigns = len(head) > 2 and head[1].text == "=" and head[0] in of and step.statement.kind == ";"
            declared = {of[token] for token in head if token in of and of[token].token is token}
            killed[step] = declared | ({of[head[0]]} if assigns else set())
            used[step] = set(self._variables.named_in(head[assigns:])) - declared
        live: dict[object, set[Variable]] = {step: set() for step in steps}
        changed = True
        while changed:
            changed = False
            for step in reversed(steps):
                now = set().union(*(live[each] for each in step.following)) - killed[step] | used[step]
                changed |= now != live[step]
                live[step] = now
        return {point: live[self._waits.step(point)] for point in self._waits.points}

    @staticmethod
    def _scope(home: Statement) -> Statement:
        return next(each for each in home.ancestors() if each.kind in ("{", "for"))

    def _sees(self, variable: Variable, stop: Statement) -> bool:
        """Whether a wait or an exit is in the variable's scope."""
        if variable.is_parameter:
            return True
        scope, indices = self._scope(self._homes[variable]), self._view.outline.indices
        if stop is self._waits.root:
            return scope is stop
        return (
            scope in stop.ancestors() and indices[stop.tokens[0]] > indices[self._homes[variable].tokens[0]]
        )

    def _place_parameter(self, variable: Variable) -> None:
        """One that changes is copied, so that the frame keeps the arguments."""
        if (
            variable.changes
            and variable.is_scalar
            and not variable.leaks
            and not variable.spelling.is_variable
        ):
            name = self._texts[variable] = self.names.fresh(variable.name)
            self.opening.append(f"{variable.spelling.declare(name)} = {variable.name};")
            self._save_if_live(variable)

    def _save_if_live(self, variable: Variable) -> None:
        if any(variable in live for live in self._live.values()):
            self._saved[variable] = self.names.fresh(f"{variable.name}_kept")
            self.frame.append(f"{_writable(variable).declare(self._saved[variable])};")

    def _place(self, variable: Variable) -> None:
        home = self._homes[variable]
        forks = (s for s in self._scope(home).walk() if is_fork(s) and s not in self._waits.tails)
        is_lent = bool(variable.leaks) and any(forks)  # perhaps through a pointer
        if not is_lent and not any(self._sees(variable, stop) for stop in self._stops):
            return
        assert variable.token is not None
        if any(token.text in ("cleanup", "__cleanup__") for token in home.head):
            raise variable.token.error(
                f"`{variable.name}` has a `cleanup`, so the function cannot wait in its scope"
            )
        name = self._texts[variable] = self._unique(variable)
        is_live = any(variable in live for live in self._live.values())
        if variable.spelling.is_variable:
            self._place_shaped(variable, name)
        elif variable.leaks or (is_live and not variable.is_scalar):
            self._framed[variable] = ()
            declaration = self._alignment(home.head) + _writable(variable).declare(name)
            self.frame.append(f"{self._weaver.at(variable.token)}{declaration};")
        else:
            self._save_if_live(variable)

    def _unique(self, variable: Variable) -> str:
        """Its own name, unless the procedure has something else of that name."""
        of, members = self._variables.of, self._variables.members
        same = (t for t in self._waits.root.tokens if t.text == variable.name and t not in members)
        is_shared = any(of.get(token) is not variable for token in same)
        is_taken = any(parameter.name == variable.name for parameter in self._variables.parameters)
        return self.names.fresh(variable.name) if is_shared or is_taken else variable.name

    def _alignment(self, declaration: Run) -> str:
        starts = (i for i, t in enumerate(declaration) if t.text in ("_Alignas", "alignas", "__attribute__"))
        groups = (declaration[start : closer(declaration, start + 1) + 1] for start in starts)
        return "".join(f"{self.spell(group)} " for group in groups if any("lign" in t.text for t in group))

    def _place_shaped(self, variable: Variable, name: str) -> None:
        """No jump may enter the scope of a type with a run-time length, so each use spells the type."""
        spelling = variable.spelling
        lengths = tuple(self.names.fresh(f"{name}_length") for _ in spelling.lengths(""))
        self.frame.append(f"void *{name}; {_SIZE} {', '.join(lengths)};")
        address = name if variable.is_array else f"&{name}"
        self._texts[variable] = f"(*({spelling.sized(lengths).pointer.declare()}){address})"
        self._framed[variable] = (name, *lengths)
        if variable.is_array:
            room = self.names.fresh(f"{name}_room")
            self._framed[variable] += (room,)
            self.frame.append(f"{_SIZE} {room} = 0;")
            self.has_arena = True

    def _keep_literals(self) -> None:
        """A compound literal whose address is taken lasts as long as its block, so it is copied."""
        root, indices = self._waits.root, self._view.outline.indices
        literals = (n for n in self._variables.nodes if n.kind == Kind.COMPOUND_LITERAL_EXPR and self._stops)
        for node in (node for node in literals if not is_only_read(node)):
            first, *_, last = self._view.extent(node)
            if first.text != "(" or first in self._inserted or indices[first] < indices[root.tokens[0]]:
                continue
            name, spelling = self.names.fresh("literal"), spelling_of(node.cursor.type).writable
            self.frame.append(f"{spelling.declare(name)};")
            self._inserted[first] = (f"(*(__typeof__(&{name}))__builtin_memcpy(&{name}, &", "")
            self._inserted[last] = ("", f", sizeof {name}))")

    def spell(self, tokens: Run) -> str:
        return "".join(self._words(tokens))

    def _words(self, tokens: Run) -> Iterator[str]:
        for previous, token in zip([None, *tokens], tokens, strict=False):
            before, after = self._inserted.get(token, ("", ""))
            if token.text in self.aliases:
                yield self._weaver.word(token, self.aliases[token.text])
            elif variable := self._variables.of.get(token):
                yield self._weaver.word(token, self._texts.get(variable))
            elif self.has_arena and token.text in ALLOCA:
                yield self._weaver.word(token, "codir_alloca")
            elif self.has_arena and previous and previous.text in ALLOCA:
                yield self._weaver.word(token, f"(&{ARENA}, ")
            else:
                yield before + self._weaver.word(token) + after

    def moves(self, declaration: Run) -> bool:
        """Whether a statement declares anything that cannot stay as it is written."""
        declared = [v for v in self._variables.named_in(declaration) if v.token in declaration]
        for node in self._variables.declarations[declaration[0]].children:
            if node.kind == Kind.TYPEDEF_DECL and is_variably_modified(node.type) and self._waits.resumes:
                raise self._view.token(node).error(
                    "a function that waits cannot name a type of run-time size"
                )
        return any(v in self._framed or (v in self._saved and is_const(v.type)) for v in declared)

    def declaration(self, tokens: Run) -> str:
        """A declaration that `moves`, without its `;`, as statements."""
        nodes = self._variables.declared_by(tokens[0])
        specifiers, parts = declarators.take_apart(tokens, self._view.token(nodes[0]))
        return " ".join(self._declarator(n, specifiers, part) for n, part in zip(nodes, parts, strict=True))

    def _declarator(self, node: Node, specifiers: Run, part: declarators.Declarator) -> str:
        variable = self._variables.of.get(self._view.token(node))
        written, value = f"{self.spell(specifiers)} {self.spell(part.tokens)}", self.spell(part.initialiser)
        if variable in self._saved:
            written = _writable(variable).declare(self._texts[variable])
        if variable is None or variable not in self._framed:
            return f"{written} = {value};" if value else f"{written};"
        at, text = self._weaver.at(part.tokens[0]), self._texts[variable]
        if variable.spelling.is_variable:
            return at + self._shape(variable, specifiers, part)
        if not value:
            return ""
        if variable.is_scalar and part.initialiser[0].text != "{":
            return f"{at}{text} = {value};"
        copy = f"__builtin_memcpy((void *)&{text}, (const void *)&codir_first, sizeof codir_first);"
        return f"{at}{{ __typeof__({text}) codir_first = {value}; {copy} }}"

    def _shape(self, variable: Variable, specifiers: Run, part: declarators.Declarator) -> str:
        name, *lengths = self._framed[variable]
        room = lengths.pop() if variable.is_array else ""
        value, index = self.spell(part.initialiser), part.tokens.index(variable.token)
        declarator = f"{self.spell(part.tokens[:index])} (*codir_shape){self.spell(part.tokens[index + 1 :])}"
        if any(token.text == "__auto_type" for token in specifiers):
            lines = [f"__auto_type codir_first = {value}; __auto_type codir_shape = &codir_first;"]
            value = "codir_first"
        else:
            lines = [f"{self.spell(specifiers)} {declarator} = (void *)&{name};"]
        measured = variable.spelling.lengths("(*codir_shape)")
        lines += [f"{length} = {size};" for length, size in zip(lengths, measured, strict=True)]
        if room:
            lines.append(f"codir_make_room(&{ARENA}, &{name}, &{room}, sizeof *codir_shape);")
        elif value:
            lines.append(f"{name} = (void *)({value});")
        return f"{{ {' '.join(lines)} }}"

    def _kept(self, point: Statement) -> list[Variable]:
        return [v for v in self._saved if v in self._live[point] and self._sees(v, point)]

    def save(self, point: Statement) -> str:
        return "".join(f"{self._saved[v]} = {self._texts[v]}; " for v in self._kept(point))

    def restore(self, point: Statement) -> str:
        return "".join(f"{self._texts[v]} = {self._saved[v]}; " for v in self._kept(point))

    def is_visible(self, point: Statement, statement: Statement) -> bool:
        """Whether all that is saved at a wait can already be saved just before a statement."""
        return all(self._sees(variable, statement) for variable in self._kept(point))

    def redeclare(self, point: Statement, rest: Sequence[Statement]) -> str:
        """The locals that the code after a wait needs, when that code is another codelet."""
        named = self._variables.named_in(token for statement in rest for token in statement.tokens)
        return "".join(
            _writable(v).declare(self._texts[v])
            + (f" = {self._saved[v]}; " if v in self._kept(point) else "; ")
            for v in named
            if v in self._texts and v not in self._framed and self._sees(v, point)
        )


def _writable(variable: Variable) -> Spelling:
    is_fixed = is_const(variable.type) and POINTER not in variable.spelling.layers
    return variable.spelling.writable if is_fixed else variable.spelling
