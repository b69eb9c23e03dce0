"""The frames and blocks of a whole program, and which of its functions unseen code may call."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from ...meta.nodes import Node
from ...meta.project import Project
from ...meta.types import Record, Reference, Type, Vector, convert, is_number
from .locations import UNKNOWN, Block, Frame, Location, Step, is_numbers, step_of
from .memory import Memory

_HOOKS = re.compile(r"operator\b.*|begin|end|swap|get|size|data")
_AUTOMATIC = re.compile(r"\b_*(con|de)structor_*\b")


class Program:
    """A frame is named by the last `depth` calls that lead to it."""

    def __init__(self, project: Project, depth: int) -> None:
        self.project, self.depth = project, depth
        self.root = Frame(None)
        self.memory = Memory(self.root)
        self.frames: dict[Node, list[Frame]] = defaultdict(list)
        self._frames: dict[object, Frame] = {}
        self._blocks: dict[object, Block] = {}
        self._steps: dict[Node, Step] = {}
        self._numbers: dict[Type, bool] = {}
        self._returned: dict[Node, set[Node | None]] = {}
        self._opened: set[str] = set()

    def frame(self, node: Node, context: tuple[object, ...], outer: Frame | None = None) -> Frame:
        key = node, context[-self.depth :] if self.depth else (), outer
        if key not in self._frames:
            frame = self._frames[key] = Frame(*key)
            self.frames[node].append(frame)
            self.memory.pending[frame] = None
        return self._frames[key]

    def block(
        self,
        kind: str,
        node: Node,
        frame: Frame | None = None,
        c_type: Type | None = None,
        key: object = None,
    ) -> Location:
        key = kind, key or node, frame
        if key not in self._blocks:
            is_plain = c_type is not None and self.is_numbers(c_type)
            self._blocks[key] = Block(kind, node, frame, c_type, is_plain)
        return Location(self._blocks[key])

    def hidden(self, name: str, frame: Frame) -> set[Location]:
        """Where a frame keeps `this`, or the `destination` of its result."""
        assert frame.node is not None
        return {self.block("hidden", frame.node, frame, key=name)}

    def function(self, declaration: Node, outer: Frame | None = None) -> Location:
        return self.block("function", declaration.definition or declaration, outer)

    def storage(self, declaration: Node, frame: Frame) -> Location:
        """A variable's own. `UNKNOWN` for a structured binding, or a lambda's capture with an initialiser."""
        if not declaration.is_a("Variable", "Parameter") or declaration.is_library:
            return UNKNOWN
        if not declaration.parts.setdefault("is_automatic", declaration.is_automatic):
            defined = declaration.definition
            if defined is None:
                self.open("external")
                return UNKNOWN
            if defined.parent is None and defined not in self.globals:  # an instance of a template
                self.globals.append(defined)
                self.memory.pending[self.root] = None
            # Each source has its own nodes for an inline function, but they share its static variables.
            key = (
                (defined.file, defined.start, defined.name, defined.type) if defined.function else defined.key
            )
            return self.block("variable", defined, None, defined.type, key)
        owner = next(declaration.ancestors("Function", "Lambda"), None)
        found: Frame | None = frame
        while found is not None and found.node is not owner:
            found = found.outer
        if found is None or owner is None:
            return UNKNOWN
        return self.block("variable", declaration, found, declaration.type)

    def variable(self, declaration: Node, frame: Frame) -> set[Location]:
        """What its name denotes. A local that is returned may be built where the caller wants the result."""
        own = self.storage(declaration, frame)
        if isinstance(declaration.type, Reference):
            return self.memory.load([own])
        home = own.block.frame
        if isinstance(declaration.type, Record | Vector) and home and declaration in self._results(home):
            self.memory.move([own])
            return {own} | self.memory.load(self.hidden("destination", home))
        return {own}

    def this(self, frame: Frame) -> set[Location]:
        while frame.outer is not None:
            frame = frame.outer
        return self.memory.load(self.hidden("this", frame)) if frame.node else {UNKNOWN}

    def step(self, member: Node) -> Step:
        if member not in self._steps:
            self._steps[member] = step_of(member.cursor)
        return self._steps[member]

    def is_numbers(self, c_type: Type) -> bool:
        if is_number(c_type):
            return True
        if c_type not in self._numbers:
            self._numbers[c_type] = is_numbers(c_type)
        return self._numbers[c_type]

    def open(self, what: str) -> None:
        """Unseen code may use all that is `external`, the `hooks` that templates call, or `everything`."""
        if what in self._opened:
            return
        self._opened.add(what)
        functions, variables = self.project.functions, self.globals
        if what == "hooks":
            functions, variables = [each for each in functions if _is_hook(each)], []
        elif what == "external":
            functions, variables = (
                [each for each in nodes if each.cursor.linkage.name == "EXTERNAL" and each.name != "main"]
                for nodes in (functions, variables)
            )
        self.memory.escape([*map(self.function, functions), *(self.storage(v, self.root) for v in variables)])

    def start(self) -> None:
        functions = self.project.functions
        mains = [each for each in functions if each.name == "main"]
        early = [f for f in functions if f.file and _AUTOMATIC.search(f.file.between(f.start, f.body.start))]
        self.memory.escape(map(self.function, (*mains, *early, *self.allocators)))
        if not mains:
            self.open("external")

    @cached_property
    def external(self) -> dict[object, Node]:
        """Another source may know a function only from a system header, or call it undeclared."""
        return {function.key: function for function in self.project.functions}

    @cached_property
    def allocators(self) -> list[Node]:
        """The program's own versions of `new` and `delete`."""
        return [f for f in self.project.functions if f.name.startswith(("operator new", "operator delete"))]

    @cached_property
    def globals(self) -> list[Node]:
        found, stack = [], list(self.project.modules)
        while stack:
            node = stack.pop()
            stack += node.children if node.is_a("Module", "Namespace", "Record") else ()
            found += [node] * (node.kind == "Variable" and not node.is_template)
        return found

    @cached_property
    def virtual(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for function in self.project.functions:
            if function.cursor.is_virtual_method():
                found["~" if function.name.startswith("~") else function.name].append(function)
        return found

    @cached_property
    def defaults(self) -> dict[tuple[object, int], Node]:
        """Default arguments, which a prototype may be the one to give."""
        return {
            (function.key, place): parameter.initialiser
            for module in self.project.modules
            for function in module.walk("Function")
            for place, parameter in enumerate(function.parameters)
            if parameter.initialiser is not None
        }

    @cached_property
    def record_names(self) -> set[str]:
        return {"lambda", "unnamed"} | {r.name for m in self.project.modules for r in m.walk("Record")}

    def _results(self, frame: Frame) -> set[Node | None]:
        node = frame.node
        assert node is not None
        if node not in self._returned:
            results = [each.expression for each in node.walk("Return") if each.expression is not None]
            copies = [e.arguments[0] for e in results if e.kind == "Call" and len(e.arguments) == 1]
            names = [each for each in (*results, *copies) if each.kind == "Name"]
            is_cpp = self.project.is_cpp(node.unit.path)
            self._returned[node] = {n.target for n in names if is_cpp and n.type == result_type(node)}
        return self._returned[node]


def result_type(callee: Node) -> Type:
    if callee.kind == "Lambda":
        methods = callee.cursor.type.get_canonical().get_methods()
        return next((convert(m.result_type) for m in methods if m.spelling == "operator()"), Type())
    return callee.type


def _is_hook(function: Node) -> bool:
    is_special = function.cursor.kind.name in ("CONSTRUCTOR", "DESTRUCTOR")
    return is_special or function.cursor.is_virtual_method() or bool(_HOOKS.fullmatch(function.name))
