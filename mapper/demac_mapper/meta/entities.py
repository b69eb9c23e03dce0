"""The kinds of node, by the names that queries use, each with the parts that are its attributes."""

from functools import cache

DECLARATIONS = {
    "Module": (),
    "Namespace": (),
    "Record": (),
    "Field": ("sizes", "initialiser"),
    # A prototype has no body. `initialisers` are a constructor's, by member. `is_implicit` is a default.
    "Function": ("parameters", "body", "initialisers", "is_implicit"),
    "Parameter": ("sizes", "initialiser"),  # `sizes` are its array bounds as written, outermost first
    "Variable": ("sizes", "initialiser"),
    "Typedef": ("sizes",),
    "Enumerator": (),
    "OtherDeclaration": (),
}

STATEMENTS = {
    "Block": (),
    "For": ("init", "condition", "step", "body"),  # `init` is a Declare or an expression
    "RangeFor": ("variable", "range", "body"),
    "While": ("condition", "body"),
    "Do": ("condition", "body"),
    "If": ("condition", "body", "otherwise"),
    "Switch": ("condition", "body"),
    "Case": ("label", "body"),  # the label of `default` is None
    "Label": ("body",),
    "Declare": (),  # its children are the declarations
    "Evaluate": ("expression",),
    "Return": ("expression",),
    "Break": (),
    "Continue": (),
    "Goto": (),
    "Empty": (),
    "OtherStatement": (),
}

EXPRESSIONS = {
    "Literal": (),
    "String": (),
    "Name": (),
    "This": (),
    "Member": ("base",),  # None for a member of `this` that is named alone
    "Index": ("base", "index"),  # also of a `std::vector` or `std::array`
    "Call": ("receiver", "arguments", "pointer"),  # also an overloaded operator or a constructor
    "Unary": ("operand",),
    "Step": ("operand", "is_prefix"),  # ++ and --
    "Binary": ("left", "right"),
    "Assignment": ("left", "right"),
    "Conditional": ("condition", "left", "right"),
    "Cast": ("operand",),
    "Sizeof": (),
    "Braces": (),
    "New": (),
    "Delete": (),
    "Lambda": ("parameters", "body"),
    "OtherExpression": (),
}

KINDS = {**DECLARATIONS, **STATEMENTS, **EXPRESSIONS}

GROUPS = {
    "Loop": frozenset({"For", "RangeFor", "While", "Do"}),
    "Declaration": frozenset(DECLARATIONS),
    "Statement": frozenset(STATEMENTS),
    "Expression": frozenset(EXPRESSIONS),
    "Node": frozenset(KINDS),
}


@cache
def kinds_of(entities: tuple[str, ...]) -> frozenset[str]:
    return frozenset(kind for entity in entities for kind in GROUPS.get(entity, (entity,)))
