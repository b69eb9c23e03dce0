"""What an expression may denote, and what evaluating it may store."""

from __future__ import annotations

from ...meta.nodes import Node
from ...meta.types import BOOL, Array, Integer, Pointer, Reference, Type, Vector, Void, is_number, size_of
from . import calls, objects, statements
from .locations import ELEMENTS, NULL, UNKNOWN, Frame, Location, at
from .program import Program

Locations = set[Location]


def is_scalar(c_type: Type) -> bool:
    return isinstance(c_type, Pointer | Void) or is_number(c_type)


class Evaluator:
    """Goes through the code of one frame, in no particular order."""

    def __init__(self, program: Program, frame: Frame) -> None:
        self.program, self.memory, self.frame = program, program.memory, frame

    def note(self, node: Node, access: str, locations: Locations) -> None:
        for each in access:
            self.frame.accesses.setdefault((node, each), set()).update(locations)

    def value(self, node: Node) -> Locations:
        """Where a pointer may point. An array, a struct or a function stands for its address."""
        found = self._value(node) if is_scalar(node.type) else self.place(node)
        return found if node.outer_cursor is None else self._converted(found, node, node.converted)

    def place(self, node: Node) -> Locations:
        """Where it is. What is no lvalue is put in a temporary."""
        found = self._lvalue(node)
        if found is None:
            found = self.temporary(node)
            objects.initialise(self, found, node.type, node, is_lvalue=False)
        return found - {NULL}

    def temporary(self, node: Node, c_type: Type | None = None) -> Locations:
        found = {self.program.block("temporary", node, self.frame, c_type or node.type, (node, c_type))}
        if not is_scalar(c_type or node.type):
            self.memory.move(found)
            objects.run_unseen(self, node, found, c_type or node.type, "destroy")
        return found

    def read(self, node: Node, locations: Locations, c_type: Type) -> Locations:
        self.note(node, "R", locations)
        if isinstance(c_type, Pointer):
            return self.memory.load(locations)
        self.memory.load_number(locations)
        return set()

    def lose(self, node: Node) -> None:
        """Gives an expression to code that cannot be seen, perhaps by reference."""
        if node.type == Void():
            self.value(node)
            return
        found = self.place(node)
        self.note(node, "RW", found)
        self.memory.escape(found)

    def _converted(self, found: Locations, node: Node, c_type: Type) -> Locations:
        if isinstance(c_type, Pointer) and is_number(node.type):
            return {NULL} if node.value == 0 else {UNKNOWN}
        if isinstance(c_type, Integer) and c_type != BOOL and not is_number(node.type):
            self.memory.escape(found)
        if isinstance(c_type, Pointer) and node.cursor.type.spelling.endswith("nullptr_t"):
            return {NULL}
        return set() if is_number(c_type) else found

    def _value(self, node: Node) -> Locations:
        match node.kind:
            case "Literal" | "Sizeof":
                return set()
            case "This":
                return self.program.this(self.frame)
            case "Name" if node.target is not None and node.target.kind == "Enumerator":
                return set()
            case "Unary" if node.operator == "&":
                return self.place(node.operand)
            case "Unary" if node.operator != "*":
                found = self.value(node.operand)
                return found if isinstance(node.type, Pointer) else set()
            case "Binary" if node.operator not in (".*", "->*"):
                left, right = self.value(node.left), self.value(node.right)
                if not isinstance(node.type, Pointer):
                    return set()
                return right if node.operator == "," else {each.moved() for each in left | right}
            case "Conditional":
                self.value(node.condition)
                return self.value(node.left) | self.value(node.right)
            case "Cast" if node.operand is not None:
                return self._cast(node)
            case "Braces":
                return set().union(*map(self.value, node.children)) or {NULL}
            case "New":
                return objects.new(self, node)
            case "Delete":
                objects.delete(self, node)
                return set()
            case "Assignment" | "Step":
                found = self._change(node)
                return self.memory.load(found) if isinstance(node.type, Pointer) else set()
        return self.read(node, (self._lvalue(node) or set()) - {NULL}, node.type)

    def _cast(self, node: Node) -> Locations:
        operand, c_type = node.operand, node.type
        found = self._converted(self.value(operand), operand, c_type)
        if isinstance(c_type, Pointer) and size_of(c_type.to) == 1:
            # Bytes are how a program gets from a member to the struct around it.
            is_same = isinstance(operand.converted, Pointer) and size_of(operand.converted.to) == 1
            return found if is_same else {each.blurred() for each in found}
        return found

    def _lvalue(self, node: Node) -> Locations | None:
        match node.kind:
            case "Name" | "Member":
                return self._named(node)
            case "String":
                return {self.program.block("string", node, None, node.type, "all")}
            case "Index":
                self.value(node.index)
                if isinstance(node.base.type, Vector):
                    found = at(self.place(node.base), ELEMENTS)
                else:
                    found = self.value(node.base)
                is_first = node.index.kind == "Literal" and node.index.value == 0
                return found if is_first else {each.moved() for each in found}
            case "Unary" if node.operator == "*":
                return self.value(node.operand)
            case "Unary" if node.operator.startswith("__"):
                return self.place(node.operand)
            case "Assignment" | "Step":
                return self._change(node)
            case "Binary" if node.operator == ",":
                self.value(node.left)
                return self.place(node.right)
            case "Binary" if node.operator in (".*", "->*"):
                return self._unknown(node)
            case "Conditional":
                self.value(node.condition)
                return objects.referent(self, node.left) | objects.referent(self, node.right)
            case "Cast" if node.operand is not None and node.operand.kind != "Braces":
                return self._cast_place(node)
            case "Call":
                return calls.call(self, node)
            case "OtherExpression":
                return self._unknown(node)
        return None

    def _cast_place(self, node: Node) -> Locations:
        """libclang does not say whether a cast is to a reference."""
        if not is_scalar(node.type) and not is_scalar(node.operand.type):
            found = self.place(node.operand)
            self.memory.move(found)
            return found
        made = self.temporary(node)
        self.memory.store(made, self._cast(node))
        return made | self.place(node.operand)

    def _named(self, node: Node) -> Locations:
        target, base = node.target, node.parts.get("base")
        if target is not None and target.kind == "Field":
            if node.kind == "Name":  # a pointer to a member
                return {UNKNOWN}
            owners = self.program.this(self.frame) if base is None else self.value(base)
            step = self.program.step(target)
            found = at(owners - {NULL}, step)
            return self.memory.load(found) if isinstance(step.type, Reference) else found
        if base is not None:
            self.value(base)
        if target is None:
            return self._unknown(node)
        if target.kind == "Enumerator":
            return self.temporary(node)
        if target.kind != "Function":
            return self.program.variable(target, self.frame)
        found = {self.program.function(target)}
        if calls.has_receiver(target):
            self.program.open("hooks")
            self.memory.escape(found)
        return found

    def _change(self, node: Node) -> Locations:
        found = self.place(node.children[0])
        if node.operator == "=":
            objects.initialise(self, found, node.left.type, node.right)
        else:
            if node.kind == "Assignment":
                self.value(node.right)
            held = self.read(node, found, node.children[0].type)
            if isinstance(node.type, Pointer):
                self.memory.store(found, {each.moved() for each in held})
            else:
                self.memory.store_number(found)
        self.note(node, "W", found)
        return found

    def _unknown(self, node: Node) -> Locations:
        """Such as `va_arg`, `throw`, `_Generic`, an atomic operation, or a statement in parentheses."""
        for child in node.children:
            if child.is_a("Expression"):
                self.lose(child)
                continue
            statements.run(self, child)
            last = child.children[-1] if child.children else child
            if last.kind == "Evaluate" and not is_number(node.type) and node.type != Void():
                self.lose(last.expression)
        is_constant = not node.children and (is_number(node.type) or isinstance(node.type, Array))
        return self.temporary(node) if is_constant or node.type == Void() else {UNKNOWN}
