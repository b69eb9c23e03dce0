"""Turns runs of tokens into CODIR: C text, with operations for its invokes, signals and uses of the frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from xdsl.ir import Block, SSAValue

from ..codir import dialect as ir
from ..codir.structure import Op, definer, make
from ..codir.verifier import DONE_RULE
from .outline import FAMILY_RULE
from .resolution import Meaning
from .tokens import Token, closer, split, statement_end

Run = Sequence[Token]

_MACRO_OPS = {macro: op for op, macro in ir.MACROS.items()}


@dataclass
class _Template:
    text: str = ""
    inputs: list[SSAValue] = field(default_factory=list)

    def add(self, token: Token, piece: str | SSAValue) -> None:
        if not isinstance(piece, str):
            if piece not in self.inputs:
                self.inputs.append(piece)
            piece = f"${self.inputs.index(piece)}"
        self.text += " " * (token.spaced and bool(self.text)) + piece


class Coder:
    """Appends operations to `block`.

    `values` holds the value of each declaring token of the frame. `literals` holds the compound literals
    that became variables: for the first token of each, how many tokens it has, and its value.
    """

    def __init__(self, meaning: Meaning, block: Block) -> None:
        self.meaning, self.block = meaning, block
        self.values: dict[Token, SSAValue] = {}
        self.literals: dict[Token, tuple[int, SSAValue]] = {}
        self.in_codelet = False

    def add(
        self, kind: type[Op], at: Token, operands: Sequence[SSAValue] = (), **properties: str | bool | None
    ) -> Op:
        op = make(kind, at.location, operands, **properties)
        self.block.add_op(op)
        return op

    def fill(self, op: ir.Body | ir.GroupOp, tokens: Run) -> None:
        """Puts code inside an operation."""
        outside = self.block, self.in_codelet
        self.block, self.in_codelet = op.body.block, True
        self.code(self._unwrapped(tokens))
        self.block, self.in_codelet = outside

    def _unwrapped(self, tokens: Run) -> Run:
        """The tokens with `(procedure)(...)` and `(family)[k]`, as careful macros write them, made plain."""
        result: list[Token] = []
        for token in tokens:
            depth = sum(1 for _ in takewhile(lambda each: each.text == ")", reversed(result)))
            if depth and token.text in ("(", "[") and len(result) > 2 * depth:
                *openers, name = result[-2 * depth - 1 : -depth]
                is_special = name in self.meaning.invokes or self._is_family(name)
                if is_special and all(opener.text == "(" for opener in openers):
                    result[-2 * depth - 1 :] = [name]
            result.append(token)
        return result

    def code(self, tokens: Run) -> None:
        """Text, an operation to a line, around the operations that are not text."""
        start = index = 0
        while index < len(tokens):
            token = tokens[index]
            special = self._is_effect(token) or token in self.meaning.prototypes
            if special or (index > start and self._breaks(tokens[index - 1], token)):
                self._text(tokens[start:index])
                start = index
            if special:
                start = index = self._effect(tokens, index)
            elif self._is_family(token) and index + 1 < len(tokens) and tokens[index + 1].text == "[":
                index = closer(tokens, index + 1) + 1
            else:
                index += 1
        self._text(tokens[start:])

    def _breaks(self, previous: Token, token: Token) -> bool:
        """Whether new text starts at `token`. The rows of a global table stay together, however many."""
        is_row = previous.text == "," and not token.is_name and not self.in_codelet
        return previous.is_directive or token.is_directive or (token.line is not previous.line and not is_row)

    def _text(self, tokens: Run) -> None:
        if tokens:
            text, inputs = self.template(tokens)
            self.add(ir.TextOp, tokens[0], inputs, text=text.strip())

    def _is_effect(self, token: Token) -> bool:
        return (
            token in self.meaning.invokes
            or token in self.meaning.macros
            or (token.text == "return" and self.in_codelet)
        )

    def _effect(self, tokens: Run, index: int) -> int:
        """Adds the operation that starts at `index`, and gives the index after it."""
        token = tokens[index]
        if token in self.meaning.prototypes:
            self.add(ir.NameOp, token, procedure=token.text)
            return index + 1
        if token.text == "return":
            return self._return(tokens, index)
        end = closer(tokens, index + 1)
        arguments = split(tokens[index + 2 : end], ",")
        if token in self.meaning.macros:
            arguments = [argument[1:-1] for argument in arguments]
        operands = [
            self.expression(argument, may_be_done=argument is arguments[-1] and token.text != "EXPECT")
            for argument in arguments
        ]
        if token in self.meaning.macros:
            self.add(_MACRO_OPS[token.text], token, operands)
        else:
            self.add(ir.InvokeOp, token, operands, callee=token.text)
        return end + 1

    def _return(self, tokens: Run, index: int) -> int:
        token = tokens[index]
        value = tokens[index + 1 : statement_end(tokens, index)]
        if value:
            self.code([token.beside("do {"), *value, value[-1].beside(";")])
        self.add(ir.ReturnOp, value[-1] if value else token)
        if value:
            self.code([value[-1].beside("; } while (0)")])
        return index + 1 + len(value)

    def expression(self, tokens: Run, *, may_be_done: bool = False) -> SSAValue:
        """The value of an expression: a name of the frame itself, if that is all it is."""
        bare = tokens = self._unwrapped(tokens)
        while bare[0].text == "(" and len(bare) > 2 and closer(bare, 0) == len(bare) - 1:
            bare = bare[1:-1]
        if (
            may_be_done
            and len(bare) == 1
            and (value := self._named(bare[0]))
            and isinstance(definer(value), ir.DoneOp)
        ):
            return value
        if effect := next(filter(self._is_effect, tokens), None):
            if not self.in_codelet:
                raise effect.error("only a codelet can invoke or signal; an initialiser or a clause cannot")
            group = self.add(ir.GroupOp, tokens[0])
            self.fill(group, tokens)
            return group.result
        text, inputs = self.template(tokens)
        if text.strip("() ") == "$0" and text.lstrip("( ").count(")") == text.rstrip(") ").count("("):
            return inputs[0]
        return self.add(ir.ExpressionOp, tokens[0], inputs, text=text).result

    def template(self, tokens: Run, declared: Token | None = None) -> tuple[str, list[SSAValue]]:
        """Text with placeholders, and the values that they stand for."""
        template, index = _Template(), 0
        while index < len(tokens):
            token, length = tokens[index], 1
            if token is declared:
                template.add(token, "$_")
            elif token in self.literals:
                length, literal = self.literals[token]
                template.add(token, literal)
            elif self._is_family(token):
                length, member = self._member(tokens, index)
                template.add(token, member)
            elif value := self._named(token):
                if isinstance(definer(value), ir.DoneOp):
                    raise token.error(DONE_RULE)
                template.add(token, value)
            else:
                text = self.meaning.spellings.get(token, token.text).replace("$", "$$")
                template.add(token, f"\n{text}\n" if token.is_directive else text)
            index += length
        return template.text, template.inputs

    def _named(self, token: Token) -> SSAValue | None:
        declaration = self.meaning.declared_by.get(token)
        return self.values.get(declaration) if declaration else None

    def _is_family(self, token: Token) -> bool:
        value = self._named(token)
        return value is not None and isinstance(op := definer(value), ir.FamilyOp) and value is op.result

    def _member(self, tokens: Run, index: int) -> tuple[int, SSAValue]:
        token = tokens[index]
        if index + 1 == len(tokens) or tokens[index + 1].text != "[":
            raise token.error(f"`{token.text}` {FAMILY_RULE}")
        end = closer(tokens, index + 1)
        operands = [self.values[self.meaning.declared_by[token]], self.expression(tokens[index + 2 : end])]
        return end + 1 - index, self.add(ir.MemberOp, token, operands).result
