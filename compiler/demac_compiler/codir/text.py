"""CODIR as text, in MLIR's syntax. What is printed parses back to the same module."""

import io
import re

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, FileLineColLoc, IntegerAttr, ModuleOp
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError, VerifyException
from xdsl.utils.lexer import Input, Position, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind

from demac_runtime.errors import Location, suggest

from ..diagnostics import source_error
from .dialect import CODIR
from .structure import located
from .verifier import Violation, verify

VERSION = 1
_VERSION_KEY = "codir.version"


class _Printer(Printer):
    def print_string_literal(self, string: str) -> None:
        """Escapes only what it must, so that C text stays readable."""
        escaped = re.sub(r'["\\]', r"\\\g<0>", string)
        self.print_string('"' + re.sub(r"[\x00-\x1f\x7f]", lambda c: f"\\{ord(c[0]):02X}", escaped) + '"')


class _Lexer(MLIRLexer):
    # xDSL's own pattern takes exponential time over a string that is never closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*"')

    def _lex_string_literal(self, start_pos: Position) -> MLIRToken:
        """xDSL takes a string with both an escape and an accent for bytes, and CODIR has only text."""
        return Token(MLIRTokenKind.STRING_LIT, super()._lex_string_literal(start_pos).span)


class _Parser(Parser):
    """Remembers where in the text each operation is."""

    def __init__(self, text: str, file: str) -> None:
        context = Context()
        context.load_dialect(Builtin)
        context.load_dialect(CODIR)
        super().__init__(context, "", file)
        self._parser_state.lexer = _Lexer(Input(text, file))
        self._parser_state.current_token = self.lexer.lex()
        self.starts: dict[Operation, int] = {}
        self._latest = 0

    def parse_operation(self) -> Operation:
        start = self._latest = self.pos
        op = super().parse_operation()
        self.starts[op] = start
        return op

    def _get_op_by_name(self, name: str) -> type[Operation]:
        known = {op.name: op for op in CODIR.operations} | {ModuleOp.name: ModuleOp}
        if name not in known:
            self.raise_error(f"there is no operation `{name}`.{suggest(name, known)}", self._latest)
        return known[name]


def to_text(module: ModuleOp, *, generic: bool = False) -> str:
    """The module with its source locations. The generic form is for tools that do not know the dialect."""
    stream = io.StringIO()
    module.attributes[_VERSION_KEY] = IntegerAttr(VERSION, 64)
    _Printer(stream, print_debuginfo=True, print_generic_format=generic).print_op(module)
    return stream.getvalue() + "\n"


def from_text(text: str, file: str) -> ModuleOp:
    """Parses and verifies a module. An operation with no location of its own gets its place in `file`."""

    def place(position: int) -> Location:
        return Location(file, text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position))

    # Before parsing, since another version may have operations that this one does not know.
    stated = re.search(rf'^[^"\n]*{re.escape(_VERSION_KEY)}\s*=\s*(\w*)', text, re.MULTILINE)
    if stated and stated[1] != str(VERSION):
        cause = f"this is version {stated[1]} of CODIR, and this demac reads version {VERSION}. Upgrade demac"
        raise source_error(place(stated.start(1)), cause)

    parser = None
    try:
        parser = _Parser(text, file)
        module = parser.parse_module() if text.strip() else ModuleOp([])
    except ParseError as error:
        raise source_error(place(error.span.start), error.msg) from None
    except (VerifyException, ValueError, RecursionError) as error:
        raise source_error(place(parser.pos if parser else 0), f"this is not CODIR: {error}") from None
    for op, start in parser.starts.items():
        if op is not module and not isinstance(op.location, FileLineColLoc):
            op.location = located(place(start))
    try:
        verify(module)
    except Violation as violation:
        raise source_error(place(parser.starts.get(violation.op, 0)), violation.cause) from None
    return module
