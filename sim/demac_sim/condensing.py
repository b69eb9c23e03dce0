"""Rewrites the Verilog that Yosys wrote into the same circuit in a form that is quicker to build and run.

Whatever is not in one of the forms below stays as it is.
"""

import re
from collections import Counter, defaultdict

_NAME = r"\\\S+ |[A-Za-z_]\w*"
_NAMES = re.compile(_NAME)
_RANGE = r"(?:\[\d+(?::\d+)?\])?"
_MODULE = re.compile(r"^(module .*?;\n)(.*?)^(?=endmodule)", re.MULTILINE | re.DOTALL)
_STATEMENT_START = re.compile(r"^(?=  (?:[^ )e]|e(?!nd\b|ndcase\b|ndfunction\b)))", re.MULTILINE)

_VARIABLE = re.compile(rf"  (wire|reg) (?:\[\d+:\d+\] )?({_NAME})(?: = [^;]*)?;\n")
_REGISTER = re.compile(rf"  always @\((posedge (?:{_NAME}))\)\n    ({_NAME}) <= (\\\$\d+ );\n")
_PROCESS = re.compile(r"  always @\* begin\n    if \(\\\$auto\S+ \) begin end\n(.*)  end\n", re.DOTALL)
_STEP = re.compile(r"^ *(\S.*?) = ", re.MULTILINE)
_ASSIGNMENT = re.compile(rf"  assign ({_NAME}){_RANGE} = ([^;]*);\n")


def condensed(verilog: str, *, keeps_names: bool = False) -> str:
    """With `keeps_names` the wires that nothing reads stay, for a waveform to show."""

    def condense(module: re.Match[str]) -> str:
        statements = _merged(_STATEMENT_START.split(module[2]))
        return module[1] + "".join(statements if keeps_names else _pruned(statements, module[1]))

    return _MODULE.sub(condense, verilog)


def _merged(statements: list[str]) -> list[str]:
    """Moves the process that works out a register's next value into the register's own.

    Verilator would keep that value in the model, and write the code for it twice, once for time 0.
    """
    mentions = Counter(_NAMES.findall("".join(statements)))
    declarations = {
        found[2]: at for at, text in enumerate(statements) if (found := _VARIABLE.fullmatch(text))
    }
    registers = {
        found[3]: (at, found[1], found[2])
        for at, text in enumerate(statements)
        if (found := _REGISTER.fullmatch(text))
    }
    merged = list(statements)
    for at, text in enumerate(statements):
        if not (process := _PROCESS.fullmatch(text)):
            continue
        body, targets = process[1], _STEP.findall(process[1])
        following = targets[0] if targets else ""
        if following not in registers or not body.startswith(f"    {following} = "):
            continue
        place, edge, register = registers[following]
        is_private = mentions[following] == len(targets) + 2  # with its declaration, and the register's copy
        if is_private and all(re.fullmatch(re.escape(following) + _RANGE, each) for each in set(targets)):
            body = body.removeprefix(f"    {following} = {register};\n")
            body = _STEP.sub(lambda step: step[0][:-2] + "<= ", body).replace(following, register)
            merged[at], merged[declarations[following]] = "", ""
            merged[place] = f"  always @({edge}) begin\n{body}  end\n"
    return merged


def _pruned(statements: list[str], ports: str) -> list[str]:
    """Drops the wires that nothing reads. Each field of a struct has one."""
    reads = Counter(_NAMES.findall(ports))
    sources: dict[str, list[str]] = defaultdict(list)
    owners: list[str | None] = []
    for text in statements:
        if (declared := _VARIABLE.fullmatch(text)) and declared[1] == "wire":
            owners.append(declared[2])
        elif assigned := _ASSIGNMENT.fullmatch(text):
            owners.append(assigned[1])
            names = _NAMES.findall(assigned[2])
            sources[assigned[1]] += names
            reads.update(names)
        else:
            owners.append(None)
            reads.update(_NAMES.findall(text))
    unread = [name for name in sources if not reads[name]]
    while unread:
        for name in sources.get(unread.pop(), ()):
            reads[name] -= 1
            if not reads[name]:
                unread.append(name)
    return [text for text, owner in zip(statements, owners, strict=True) if owner is None or reads[owner]]
