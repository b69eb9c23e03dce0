"""The operations of CODIR. docs/compiler.md describes them, and verifier.py holds the rules.

Sequential code is C text. In it, `$0`, `$1`, ... stand for the operation's operands, `$_` for the name that
the operation declares, and `$$` for a dollar sign.
"""

import re

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import IsolatedFromAbove, NoTerminator

ACCESSES = ("in", "out", "inout")
PLACES = ("host", "cores", "accelerator")
PLACEHOLDER = re.compile(r"\$(\d+|_|\$)")


@irdl_attr_definition
class ValueType(ParametrizedAttribute, TypeAttribute):
    """Something that C text can mention. Its C type is for clang to know, on each machine."""

    name = "codir.value"


VALUE = ValueType()
_INPUTS = "(`(` $inputs^ `)`)?"


@irdl_op_definition
class UnitOp(IRDLOperation):
    """One source file."""

    name = "codir.unit"
    file = prop_def(StringAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), IsolatedFromAbove())
    assembly_format = "$file attr-dict-with-keyword $body"


@irdl_op_definition
class TextOp(IRDLOperation):
    """C text, which continues the text before it."""

    name = "codir.c"
    text = prop_def(StringAttr)
    inputs = var_operand_def(VALUE)
    assembly_format = f"$text {_INPUTS} attr-dict"


@irdl_op_definition
class NameOp(IRDLOperation):
    """A procedure's name, in the text of a prototype."""

    name = "codir.name"
    procedure = prop_def(SymbolRefAttr)
    assembly_format = "$procedure attr-dict"


@irdl_op_definition
class ExpressionOp(IRDLOperation):
    """A C expression or initialiser. It is evaluated where it is used."""

    name = "codir.expr"
    text = prop_def(StringAttr)
    inputs = var_operand_def(VALUE)
    result = result_def(VALUE)
    assembly_format = f"$text {_INPUTS} attr-dict"


@irdl_op_definition
class GroupOp(IRDLOperation):
    """An expression that has an invoke, a signal or a return inside it."""

    name = "codir.group"
    body = region_def("single_block")
    result = result_def(VALUE)
    traits = traits_def(NoTerminator())
    assembly_format = "attr-dict-with-keyword $body"


@irdl_op_definition
class ProcedureOp(IRDLOperation):
    """A threaded procedure. Text directly inside it declares types and static variables.

    `origin` names what a front end made it from. With `stays`, it never leaves its node, for that reason.
    """

    name = "codir.procedure"
    function = prop_def(StringAttr)
    id = opt_prop_def(StringAttr)
    on = opt_prop_def(StringAttr)
    static = opt_prop_def(UnitAttr)
    origin = opt_prop_def(StringAttr)
    stays = opt_prop_def(StringAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), IsolatedFromAbove())
    assembly_format = (
        "(`static` $static^)? $function (`id` $id^)? (`on` $on^)? (`origin` $origin^)? (`stays` $stays^)? "
        "attr-dict-with-keyword $body"
    )


@irdl_op_definition
class ParameterOp(IRDLOperation):
    """A parameter other than `done`. `text` declares it, with arrays and functions already pointers."""

    name = "codir.parameter"
    identifier = prop_def(StringAttr)
    text = prop_def(StringAttr)
    inputs = var_operand_def(VALUE)
    result = result_def(VALUE)
    assembly_format = f"$identifier $text {_INPUTS} attr-dict"


@irdl_op_definition
class VariableOp(IRDLOperation):
    """A variable of the frame. `text` declares it with its complete type."""

    name = "codir.variable"
    identifier = prop_def(StringAttr)
    text = prop_def(StringAttr)
    inputs = var_operand_def(VALUE)
    result = result_def(VALUE)
    assembly_format = f"$identifier $text {_INPUTS} attr-dict"


@irdl_op_definition
class InitialiseOp(IRDLOperation):
    """Gives the variable just declared its first value, when the instance is created."""

    name = "codir.initialise"
    variable = operand_def(VALUE)
    value = operand_def(VALUE)
    assembly_format = "$variable `with` $value attr-dict"


@irdl_op_definition
class DoneOp(IRDLOperation):
    """The instance's `done`."""

    name = "codir.done"
    result = result_def(VALUE)
    assembly_format = "attr-dict"


@irdl_op_definition
class SlotOp(IRDLOperation):
    """The sync slot of a plain codelet."""

    name = "codir.slot"
    identifier = prop_def(StringAttr)
    result = result_def(VALUE)
    assembly_format = "$identifier attr-dict"


@irdl_op_definition
class FamilyOp(IRDLOperation):
    """The sync slots of an `each`, and the index that each of its codelets sees."""

    name = "codir.family"
    identifier = prop_def(StringAttr)
    index_name = prop_def(StringAttr)
    result = result_def(VALUE)
    index = result_def(VALUE)
    assembly_format = "$identifier `index` $index_name attr-dict"


@irdl_op_definition
class MemberOp(IRDLOperation):
    """One slot of a family."""

    name = "codir.member"
    family = operand_def(VALUE)
    index = operand_def(VALUE)
    result = result_def(VALUE)
    assembly_format = "$family `[` $index `]` attr-dict"


@irdl_op_definition
class SectionOp(IRDLOperation):
    """What a procedure reads or writes through a parameter. `text` is how messages show it."""

    name = "codir.section"
    access = prop_def(StringAttr)
    text = prop_def(StringAttr)
    parameter = operand_def(VALUE)
    bounds = var_operand_def(VALUE)
    assembly_format = "$access $text $parameter (`[` $bounds^ `]`)? attr-dict"


@irdl_op_definition
class LabelOp(IRDLOperation):
    """The name by which users know a parameter."""

    name = "codir.label"
    text = prop_def(StringAttr)
    parameter = operand_def(VALUE)
    assembly_format = "$parameter $text attr-dict"


@irdl_op_definition
class ShapeOp(IRDLOperation):
    """The shape of an entry's array. Each size is a number, or a parameter that the array then gives a value.

    With `words`, the array is a list of strings, each with a zero after it.
    """

    name = "codir.shape"
    words = opt_prop_def(UnitAttr)
    parameter = operand_def(VALUE)
    sizes = var_operand_def(VALUE)
    assembly_format = "(`words` $words^)? $parameter `[` $sizes `]` attr-dict"


@irdl_op_definition
class NodeOp(IRDLOperation):
    """The node of a cluster on which an instance runs."""

    name = "codir.node"
    value = operand_def(VALUE)
    assembly_format = "$value attr-dict"


@irdl_op_definition
class CodeletOp(IRDLOperation):
    """A codelet, or with `size` a family of them. Its body is one C block."""

    name = "codir.codelet"
    slot = operand_def(VALUE)
    count = operand_def(VALUE)
    reset = operand_def(VALUE)
    size = opt_operand_def(VALUE)
    body = region_def("single_block")
    traits = traits_def(NoTerminator())
    assembly_format = "$slot `dep` `(` $count `,` $reset `)` (`each` $size^)? attr-dict-with-keyword $body"


@irdl_op_definition
class LeafOp(IRDLOperation):
    """The one codelet of a leaf, which fires at once and has no slot."""

    name = "codir.leaf"
    body = region_def("single_block")
    traits = traits_def(NoTerminator())
    assembly_format = "attr-dict-with-keyword $body"


@irdl_op_definition
class InvokeOp(IRDLOperation):
    """An invoke. `slot` becomes the callee's `done`."""

    name = "codir.invoke"
    callee = prop_def(SymbolRefAttr)
    arguments = var_operand_def(VALUE)
    slot = operand_def(VALUE)
    assembly_format = "$callee `(` $arguments `)` `to` $slot attr-dict"


@irdl_op_definition
class SignalOp(IRDLOperation):
    """`SIGNAL`."""

    name = "codir.signal"
    slot = operand_def(VALUE)
    assembly_format = "$slot attr-dict"


@irdl_op_definition
class SyncOp(IRDLOperation):
    """`SYNC`."""

    name = "codir.sync"
    value = operand_def(VALUE)
    pointer = operand_def(VALUE)
    slot = operand_def(VALUE)
    assembly_format = "$value `,` $pointer `to` $slot attr-dict"


@irdl_op_definition
class SyncCopyOp(IRDLOperation):
    """`SYNC_COPY`."""

    name = "codir.sync_copy"
    source = operand_def(VALUE)
    destination = operand_def(VALUE)
    count = operand_def(VALUE)
    slot = operand_def(VALUE)
    assembly_format = "$source `,` $destination `,` $count `to` $slot attr-dict"


@irdl_op_definition
class SendOp(IRDLOperation):
    """`SEND`."""

    name = "codir.send"
    source = operand_def(VALUE)
    ref = operand_def(VALUE)
    count = operand_def(VALUE)
    slot = operand_def(VALUE)
    assembly_format = "$source `,` $ref `,` $count `to` $slot attr-dict"


@irdl_op_definition
class ExpectOp(IRDLOperation):
    """`EXPECT`."""

    name = "codir.expect"
    slot = operand_def(VALUE)
    count = operand_def(VALUE)
    assembly_format = "$slot `,` $count attr-dict"


@irdl_op_definition
class ReturnOp(IRDLOperation):
    """Ends the firing."""

    name = "codir.return"
    assembly_format = "attr-dict"


@irdl_op_definition
class FiringOp(IRDLOperation):
    """From here on, this is a firing of another codelet, which has been fused into this one."""

    name = "codir.firing"
    identifier = prop_def(StringAttr)
    assembly_format = "$identifier attr-dict"


MACROS: dict[type[IRDLOperation], str] = {
    SignalOp: "SIGNAL",
    SyncOp: "SYNC",
    SyncCopyOp: "SYNC_COPY",
    SendOp: "SEND",
    ExpectOp: "EXPECT",
}
"""The operations that are macros of <codir.h>. Their operands are in the macro's order."""

Signalling = SignalOp | SyncOp | SyncCopyOp | SendOp | InvokeOp
Declaration = ParameterOp | VariableOp
Body = CodeletOp | LeafOp

CODIR = Dialect(
    "codir",
    [
        *(UnitOp, TextOp, NameOp, ExpressionOp, GroupOp, ProcedureOp, ParameterOp, VariableOp, InitialiseOp),
        *(DoneOp, SlotOp, FamilyOp, MemberOp, SectionOp, NodeOp, CodeletOp, LeafOp, InvokeOp, ReturnOp),
        *(FiringOp, LabelOp, ShapeOp),
        *MACROS,
    ],
    [ValueType],
)
