"""Takes C declarations apart, so that each parameter and frame variable has a declaration of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..libclang import ARRAYS, FUNCTIONS, Type, TypeKind
from .tokens import OPENERS, Token, closer, split

TAGS = ("struct", "union", "enum")

_ATTRIBUTES = ("__attribute__", "__attribute")
_TAKE_ARGUMENTS = (
    *_ATTRIBUTES,
    "_Alignas",
    "alignas",
    "_Atomic",
    "_BitInt",
    "typeof",
    "__typeof",
    "__typeof__",
)
_STORAGE = ("register", "auto")
_QUALIFIERS = ("const", "volatile", "restrict", "__restrict", "__restrict__", "_Atomic")

Run = Sequence[Token]


@dataclass(frozen=True)
class Declarator:
    tokens: Run
    initialiser: Run


def take_apart(declaration: Run, first_name: Token) -> tuple[list[Token], list[Declarator]]:
    """The specifiers of a declaration without its `;`, and its declarators."""
    index = 0
    while declaration[index] is not first_name and declaration[index].text not in ("*", "("):
        index += 1
        if declaration[index].text == "{" or (
            declaration[index].text == "(" and declaration[index - 1].text in _TAKE_ARGUMENTS
        ):
            index = closer(declaration, index) + 1
    declarators = []
    for run in split(declaration[index:], ","):
        before = split(run, "=")[0]
        declarators.append(Declarator(before, run[len(before) + 1 :]))
    return [token for token in declaration[:index] if token.text not in _STORAGE], declarators


def type_definition(specifiers: Run) -> slice | None:
    """The part of the specifiers that defines a struct, union or enum."""
    index, start = 0, None
    while index < len(specifiers):
        text = specifiers[index].text
        start = index if text in TAGS else start
        index = closer(specifiers, index) + 1 if text in OPENERS else index + 1
        if text == "{":
            while index < len(specifiers) and specifiers[index].text in _ATTRIBUTES:
                index = closer(specifiers, index + 1) + 1
            return slice(start, index)
    return None


def completed(specifiers: Run, declarator: Declarator, name: Token, c_type: Type) -> list[Token]:
    """A variable's declaration, with all that its initialiser says about its type written out."""
    result: list[Token] = []
    for token in specifiers:
        if token.text == "__auto_type":
            result += [token.beside("__typeof__((void)0,"), *declarator.initialiser, _attached(token, ")")]
        else:
            result.append(token)
    if c_type.kind == TypeKind.CONSTANTARRAY and all(token.text != "[" for token in declarator.tokens):
        # The specifiers name an array type that has no length.
        length = _attached(name, f"[{c_type.element_count}]")
        return [name.beside("__typeof__(**("), *result, name.beside("*)0)"), *spaced([name]), length]
    return [*result, *spaced(with_length(declarator.tokens, c_type))]


def spaced(tokens: Run) -> list[Token]:
    """The tokens, apart from whatever comes before them."""
    return [Token("", tokens[0].line, tokens[0].position)] * (not tokens[0].spaced) + list(tokens)


def with_length(tokens: Run, c_type: Type) -> list[Token]:
    """A declarator or type name in which `[]` has the length that its initialiser gave it."""
    result = list(tokens)
    first = next((index for index, token in enumerate(result) if token.text == "["), None)
    if c_type.kind == TypeKind.CONSTANTARRAY and first is not None and result[first + 1].text == "]":
        result.insert(first + 1, _attached(result[first], str(c_type.element_count)))
    return result


def adjusted(parameter: Run, name: Token, c_type: Type) -> list[Token]:
    """A parameter's declaration, with an array or a function written as the pointer that it is."""
    tokens = [token for token in parameter if token.text not in _STORAGE]
    if c_type.kind not in (*ARRAYS, *FUNCTIONS):
        return tokens
    index = tokens.index(name)
    before, after = tokens[:index], tokens[index + 1 :]
    while after and before[-1].text + after[0].text == "()":
        before, after = before[:-1], after[1:]
    if not after or after[0].text not in ("[", "("):
        return [name.beside("__typeof__(&**("), *before, name.beside("*)0)"), name, *after]
    qualifiers = []
    if after[0].text == "[":
        end = closer(after, 0)
        qualifiers = [name.beside(f"{token.text} ") for token in after[1:end] if token.text in _QUALIFIERS]
        after = after[end + 1 :]
    return [*before, name.beside("(*"), *qualifiers, name, _attached(name, ")"), *after]


def _attached(neighbour: Token, text: str) -> Token:
    return Token(text, neighbour.line, neighbour.position, spaced=False)
