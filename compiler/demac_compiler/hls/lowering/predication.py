"""If-conversion: a function's branches become conditions on effects, and its phis become selections."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..graph import Graph, Level, Node
from ..kernel import Body, Carried, Kernel, Loop, Origin
from ..llvm.model import POINTER, Function, Instruction, Value
from ..llvm.module import Module
from ..refusal import Refusal
from . import limits, values
from .effects import Effects, Place, Pointer
from .flow import Flow, Region
from .objects import Objects
from .pointers import COPIES, Object

Edge = tuple[str, str]


@dataclass(eq=False)
class _Scope:
    """A region in the making. `taken` says when an iteration that has begun takes each edge."""

    level: Level | None
    body: Body = field(default_factory=list)
    taken: dict[Edge, Node] = field(default_factory=dict)
    results: dict[Node, Node] = field(default_factory=dict)
    afters: dict[Node, Node] = field(default_factory=dict)


def lower(module: Module, name: str, titles: Mapping[str, str], global_words: dict[str, int]) -> Kernel:
    """A kernel function's parameters are the frame's words, in order. `titles` names its pointers.

    `global_words` numbers the argument that has each global's address, and gains those that are new.
    """
    return _Lowering(module, module.function(name), titles, global_words).kernel()


class _Lowering:
    def __init__(
        self, module: Module, function: Function, titles: Mapping[str, str], global_words: dict[str, int]
    ) -> None:
        self._module, self._function, self._global_words = module, function, global_words
        limits.check(module, function)
        self._graph = g = Graph()
        self._flow, self._objects = Flow(function), Objects(module, function, titles)
        self._effects = Effects(g, module, self._objects)
        self._scopes = {self._flow.top: _Scope(None)}
        self._globals: dict[str, Node] = {}
        self._values = {
            parameter.name: (g.pin("argument", 32, None, info=index), self._flow.top)
            for index, parameter in enumerate(function.parameters)
        }

    def kernel(self) -> Kernel:
        objects, top = self._objects, self._flow.top
        place = Place(self._scopes[top].body, None, self._graph.true)
        for each in sorted(each for each in objects.reached if each.kind == "global"):
            pointer, size = Value("global", POINTER, each.name), self._module.variable(each.name).type.size
            self._effects.open_global(place, objects.alone(pointer), self._value(pointer, top), size)
        self._convert(top)
        for memory, (_, span, *_) in self._effects.sections.items():
            memory.bounded, memory.span = True, span.constant
        return Kernel(
            self._graph,
            place.body,
            objects.memories,
            globals={name: self._module.variable(name).type.size for name in self._globals},
            homes={each.name: memory for each, memory in objects.homes.items() if not each.is_local},
            written=frozenset(each.name for each in objects.written if not each.is_local),
            declared={number: each.name for number, each in objects.declared.items()},
        )

    def _convert(self, region: Region) -> None:
        g, scope, twins = self._graph, self._scopes[region], self._flow.twins(region)
        runs = {region.header: g.true}
        for part in region.parts:
            name = part if isinstance(part, str) else part.header
            entries = {edge: when for edge, when in scope.taken.items() if edge[1] == name}
            if name not in runs:
                runs[name] = runs[twins[name]] if name in twins else g.any(*entries.values())
            place = Place(scope.body, scope.level, runs[name])
            if isinstance(part, Region):
                self._loop(part, region, place, entries)
                continue
            for each in self._function.blocks[name]:
                g.at = each.at or g.at
                if each.opcode == "phi" and name != region.header:
                    self._values[each.name] = self._merge(each, entries, region), region
                elif each.opcode in ("br", "switch"):
                    self._branch(name, each, region, place)
                elif each.opcode not in ("phi", "ret", "unreachable"):
                    self._instruction(each, region, place)

    def _loop(self, loop: Region, parent: Region, place: Place, entries: dict[Edge, Node]) -> None:
        g, at = self._graph, loop.at or self._graph.at
        is_rest = ".epil" in loop.header or ".prol" in loop.header
        note = "it runs the iterations that unrolling leaves over" * is_rest
        scope = self._scopes[loop] = _Scope(g.level(place.level, at, note))
        phis = [each for each in self._function.blocks[loop.header] if each.opcode == "phi"]
        firsts = [self._merge(each, entries, parent) for each in phis]
        nodes = [
            g.pin("phi", first.width, scope.level, info=e.name) for e, first in zip(phis, firsts, strict=True)
        ]
        self._values.update({each.name: (node, loop) for each, node in zip(phis, nodes, strict=True)})
        self._convert(loop)

        g.at = at
        returns = {edge: when for edge, when in scope.taken.items() if edge[1] == loop.header}
        carried = {
            node: Carried(first, self._merge(each, returns, loop))
            for each, node, first in zip(phis, nodes, firsts, strict=True)
        }
        assert scope.level
        again = g.any(*returns.values())
        place.body.append(Loop((scope.level,), place.when, carried, scope.body, again, scope.results))
        exits = self._flow.exits(loop)
        for edge in exits:
            chosen = self._after(scope.taken[edge], loop) if len(exits) > 1 else g.true
            self._scopes[parent].taken[edge] = g("and", place.when, chosen)

    def _after(self, node: Node, loop: Region) -> Node:
        """The value that a node has when a loop has ended."""
        scope = self._scopes[loop]
        if node.level is not scope.level:
            return node
        if node not in scope.afters:
            assert scope.level
            after = scope.afters[node] = self._graph.pin("after", node.width, scope.level.parent)
            after.highest, scope.results[after] = node.highest, node
        return scope.afters[node]

    def _merge(self, phi: Instruction, entries: dict[Edge, Node], region: Region) -> Node:
        """The value that most edges bring needs no condition."""
        brought, ways = dict(zip(phi.labels, phi.operands, strict=True)), dict[Node, list[Node]]()
        for (source, _), when in entries.items():
            ways.setdefault(self._value(brought[source], region), []).append(when)
        merged, *others = sorted(ways, key=lambda node: (-len(ways[node]), node.serial))
        for other in others:
            merged = self._graph.select(self._graph.any(*ways[other]), other, merged)
        return merged

    def _branch(self, block: str, branch: Instruction, region: Region, place: Place) -> None:
        g, args = self._graph, [self._value(operand, region) for operand in branch.operands]
        if branch.opcode == "switch":
            cases = [g("eq", args[0], case) for case in args[1:]]
            conditions = [g.invert(g.any(*cases)), *cases]
        else:
            conditions = [args[0], g.invert(args[0])] if args else [g.true]
        for label in dict.fromkeys(branch.labels):
            chosen = g.any(*(c for c, to in zip(conditions, branch.labels, strict=True) if to == label))
            if label in self._flow.doomed:
                self._fail(block, label, region, Place(place.body, place.level, g("and", place.when, chosen)))
            else:
                is_only = len(self._flow.successors[block]) == 1
                self._scopes[region].taken[block, label] = g("and", place.when, g.true if is_only else chosen)

    def _fail(self, source: str, doomed: str, region: Region, place: Place) -> None:
        """A copy of a doomed block's call. One block may serve many lines, and then it has none itself."""
        *before, _ = self._function.blocks[doomed]
        brought = {e.name: e.operands[e.labels.index(source)] for e in before if e.opcode == "phi"}
        for call in (each for each in before if each.opcode == "call"):
            operands = [brought.get(v.name, v) if v.kind == "local" else v for v in call.operands]
            self._graph.at = call.at or self._graph.at
            self._instruction(Instruction("call", call.type, operands, at=self._graph.at), region, place)

    def _instruction(self, each: Instruction, region: Region, place: Place) -> None:
        g, effects = self._graph, self._effects
        each.at = g.at
        if each.callee == "__assert_fail":
            effects.failed_assertion(place, each.operands[1], g.at)
            return
        operands = [v for v in each.operands[each.opcode == "call" :] if v.type.kind != "metadata"]
        args = [self._value(operand, region) for operand in operands]
        if each.opcode == "alloca":
            made = g.const(32, self._objects.address(Object("local", each.name)))
        elif each.opcode == "load":
            pointer = self._pointer(operands[0], region)
            loaded = effects.load(place, pointer, (each.type.bits + 7) // 8, each.alignments[0])
            made = g.resize(loaded, each.type.bits)
        elif each.opcode == "store":
            effects.store(place, self._pointer(operands[1], region), args[0], each.alignments[0])
            return
        elif each.callee.startswith((*COPIES, "llvm.memset")):
            source = self._pointer(operands[1], region) if each.callee.startswith(COPIES) else args[1]
            effects.copy(place, each, self._pointer(operands[0], region), source, args[2])
            return
        elif each.callee and effects.call(place, each, args):
            made = g.const(32, 0)
        else:
            made = values.compute(g, each, args)
        self._values[each.name] = made, region

    def _pointer(self, value: Value, region: Region) -> Pointer:
        objects, origin = self._objects, None
        root = objects.origins.root(value)
        if objects.origins.choice(root):
            origin = Origin(root.name, self._value(root, region), objects.rivals(root))
        tag = self._value(objects.tags[root], region) if root in objects.tags else None
        return Pointer(value, self._value(value, region), tag, origin)

    def _value(self, value: Value, region: Region) -> Node:
        g = self._graph
        if value.kind == "local":
            node, home = self._values[value.name]
            while not region.blocks <= home.blocks and home.parent:
                node, home = self._after(node, home), home.parent
            return node
        if value.expression:
            return values.compute(
                g, value.expression, [self._value(v, region) for v in value.expression.operands]
            )
        if value.kind != "global":
            return g.const(max(1, value.type.bits or sum(m.bits for m in value.type.members)), value.number)
        if not (found := self._objects.of(value)):
            raise Refusal(g.at, f"a pointer to the function `{value.name}`")
        if min(found).is_local:
            return g.const(32, self._objects.address(min(found)))
        if value.name not in self._globals:
            word = self._global_words.setdefault(
                value.name, len(self._function.parameters) + len(self._global_words)
            )
            self._globals[value.name] = g.pin("argument", 32, None, info=word)
        return self._globals[value.name]
