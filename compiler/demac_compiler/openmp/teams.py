"""`parallel`, `target` and `teams`, and the constructs with which a team's threads share work."""

from __future__ import annotations

from dataclasses import replace

from ..frontend.syntax import Statement
from . import loops, pieces, serial, tasks
from .constructs import Construct
from .copies import Copies, private_copies
from .procedures import fork
from .reach import only_child
from .regions import Shape, outline
from .scope import Binding, Mode, Scope
from .sharing import is_declared_in, sharing, used_in

_SCHEDULES = {"dynamic": "DYNAMIC", "guided": "GUIDED", "runtime": "DYNAMIC"}


def parallel(scope: Scope, construct: Construct) -> str:
    if scope.mode is Mode.SERIAL:
        return serial.in_place(scope, construct)
    child = only_child(scope.function, construct)
    if child is None or scope.reach.needs_a_team(scope.function, construct):
        return _team(scope, construct)
    text = (
        pieces.cut(scope, [construct, child]) if child.kind == "for" else _one_thread(scope, construct, child)
    )
    if not construct.named("if", "num_threads") and not scope.reach.chooses_threads:
        return text
    threads = scope.value(
        construct, "num_threads", "codir_omp_chosen" if scope.reach.chooses_threads else "0"
    )
    test = f"{scope.value(construct, 'if', '1')} && {threads} != 1"
    return f"if ({test}) {{ {text} }} else {{ {serial.in_place(scope.serial(), construct)} }}"


def _one_thread(scope: Scope, construct: Construct, child: Construct) -> str:
    """The other threads would only run its tasks, which the machine's cores do anyway."""
    procedure = scope.generator.begin(scope.function, construct.token, "parallel")
    inner = outline(scope, Shape([construct], child.body, child), procedure)
    if procedure.children and procedure.children.need_a_family:
        procedure.own_family()
    copies = private_copies(inner, sharing(scope.function, child))
    scope.generator.finish(scope.function, procedure, copies.opening + copies.scope.within(child))
    return fork(procedure.name, procedure.arguments) + scope.procedure.wait()


def _team(scope: Scope, construct: Construct) -> str:
    function, data = scope.function, sharing(scope.function, construct)
    size, team, numbers, number = (scope.fresh(name) for name in ("size", "team", "numbers", "number"))
    procedure = scope.generator.begin(function, construct.token, "team")
    procedure.add("codir_omp_team *", "codir_team", f"&{team}")
    procedure.add("int", "codir_number", number)
    procedure.own_thread("codir_team", "codir_number")
    inner = outline(scope, Shape([construct], construct.body, construct.inner), procedure)
    calls = (call for token, call in function.calls.items() if token in construct.body.tokens)
    if any(c.kind.startswith("task") and construct in c.around() for c in function.all_constructs) or any(
        scope.reach.waits(function, call, is_inside=True) for call in calls
    ):
        procedure.own_family()
    copies = private_copies(inner, replace(data, private=(), firstprivate=()))
    body = f"{copies.opening} {copies.scope.within(construct)}"
    if copies.closing:
        body += procedure.await_children() + _combined(inner, copies)
    scope.generator.finish(function, procedure, body)
    wanted = f"codir_omp_team_size({scope.value(construct, 'num_threads', '0')})"
    limit, most = scope.fresh("limit"), "codir_omp_here()->limit"
    for each in (*construct.around(), *construct.chain()):
        if each.named("thread_limit") and each.kind != "target":
            most = f"codir_omp_least({most}, {scope.value(each, 'thread_limit', '')})"
    return (
        f"int {limit} = {most}, {size} = {scope.value(construct, 'if', '1')} ? {wanted} : 1;"
        f"{size} = {limit} > 0 && {limit} < {size} ? {limit} : {size}; int {numbers}[{size}];"
        f"codir_omp_team {team}; codir_omp_open_team(&{team}, {size}, {numbers}); {team}.limit = {limit};"
        f"for (int {number} = 0; {number} < {size}; {number}++) {fork(procedure.name, procedure.arguments)}"
        + scope.procedure.wait()
    )


def _combined(scope: Scope, copies: Copies) -> str:
    guard = f"&{scope.procedure.thread}->team->guard"
    return f"codir_omp_spin({guard}); {copies.closing} codir_omp_release({guard});" if copies.closing else ""


def target(scope: Scope, construct: Construct) -> str:
    """The maker waits for it, even with `nowait`."""
    if scope.mode is Mode.SERIAL:
        return serial.in_place(scope, construct)
    procedure = scope.generator.begin(scope.function, construct.token, "target")
    if scope.reach.is_asked(scope.function, construct.statement.tokens):
        procedure.own_thread("0", "0")  # it begins outside any team
    inner = outline(scope, Shape([construct], construct.body, construct.inner, Mode.OUTSIDE), procedure)
    procedure.clauses.append("on(cores)")
    scope.generator.finish(scope.function, procedure, inner.within(construct))
    start = fork(procedure.name, procedure.arguments) + scope.procedure.wait()
    if construct.named("if"):
        local = serial.in_place(replace(scope, suffix=scope.serial().suffix), construct)
        start = f"if ({scope.value(construct, 'if', '1')}) {{ {start} }} else {{ {local} }}"
    return tasks.transfer(scope, construct) + start


def distribute(scope: Scope, construct: Construct) -> str:
    """Its pieces stand for teams, so there is only one if the loop uses what a team has to itself."""
    is_serial = scope.mode is Mode.SERIAL or scope.is_asked(construct) or _uses_its_team(scope, construct)
    return serial.in_place(scope, construct) if is_serial else pieces.cut(scope, [construct])


def _uses_its_team(scope: Scope, distribute: Construct) -> bool:
    if "teams" in distribute.directive.names:
        return False
    function, league = scope.function, next((c for c in distribute.around() if c.kind == "teams"), None)
    if league is None or league.named("num_teams"):
        return True
    data = sharing(function, league)
    return any(
        variable in (*data.private, *data.firstprivate, *data.reduced)
        or is_declared_in(function, variable, league.body)
        for variable in used_in(function, distribute.body, distribute)
    )


def _in_a_team(scope: Scope, construct: Construct) -> bool:
    if scope.mode is Mode.INSIDE:
        regions = (c for c in construct.around() if c.kind not in ("taskgroup", "target data", "simd"))
        if (region := next(regions, None)) and region.kind != "parallel":
            raise construct.token.error(
                f"`omp {construct.kind}` cannot be directly inside `omp {region.kind}`, "
                "where a team's threads do not all meet it"
            )
    return scope.mode is Mode.INSIDE


def barrier(scope: Scope, construct: Construct) -> str:
    if not _in_a_team(scope, construct):
        return serial.alone(scope, construct)
    procedure = scope.procedure
    children = procedure.await_children() if procedure.family else ""
    arrival = f"codir_omp_arrive({procedure.thread}, codir_join); {procedure.wait()}"
    return f"{children} if ({procedure.thread}->team) {{ {arrival} }}"


def master(scope: Scope, construct: Construct) -> str:
    if scope.mode is not Mode.INSIDE:
        return serial.in_place(scope, construct)
    return f"if (!{scope.procedure.thread}->number) {{ {scope.within(construct)} }}"


def shared_work(scope: Scope, construct: Construct) -> str:
    """`for`, `sections` and `single`."""
    if not _in_a_team(scope, construct):
        return serial.in_place(scope, construct)
    data, share = sharing(scope.function, construct), scope.fresh("share")
    copies = private_copies(scope, data)
    if construct.kind == "for":
        before, count, work = _turns(scope, copies.scope, construct, share)
        kind = next(
            (_SCHEDULES[word] for word in construct.words("schedule") if word in _SCHEDULES), "STATIC"
        )
    else:
        groups = _sections(scope, construct) if construct.kind == "sections" else [[construct.body]]
        before, count, kind = "", str(len(groups)), "DYNAMIC"
        codes = (" ".join(map(copies.scope.statement, group)) for group in groups)
        work = "".join(f"if ({share}[0] == {number}) {{ {code} }}" for number, code in enumerate(codes))
    chunk = scope.value(construct, "schedule", "0")
    shares = f"codir_omp_share({scope.procedure.thread}, CODIR_OMP_{kind}, {chunk}, {count}, {share})"
    last = f"if ({share}[1] == {count}) {{ {copies.last} }}" if copies.last else ""
    ready = barrier(scope, construct) if set(data.firstprivate) & set(data.lastprivate) else ""
    return (
        f"{before} {copies.opening} {ready} for (long {share}[2] = {{0, 0}}; {shares};) {{ {work} {last} }}"
        + _combined(scope, copies)
        + ("" if construct.named("nowait") else barrier(scope, construct))
    )


def _turns(scope: Scope, inner: Scope, construct: Construct, share: str) -> tuple[str, str, str]:
    """The code that counts a nest's turns, their number, and the code that makes one share of them."""
    nest = loops.nest(scope.function, construct)
    counts = [loops.count(scope, loop) for loop in nest]
    own = {
        loop.variable: scope.fresh(loop.variable.name) for loop in nest if loop.variable not in inner.bindings
    }
    inner = inner.bound({variable: Binding(name) for variable, name in own.items()})
    before = "".join(count.code for count in counts) + "".join(
        f"{v.spelling.declare(n)};" for v, n in own.items()
    )
    total, body, length = (
        " * ".join(count.trips for count in counts),
        inner.statement(nest[-1].body),
        scope.fresh("length"),
    )
    work = f"long {length} = {share}[1] - {share}[0];"
    if len(nest) == 1:
        return (
            before,
            total,
            work + loops.turns(inner, nest[0], counts[0].value(f"{share}[0]"), counts[0].step, length, body),
        )
    turn, values, ends = scope.fresh("turn"), "", ""
    for number, (loop, count) in enumerate(zip(nest, counts, strict=True)):
        own_turn = " / ".join([f"({share}[0] + {turn})", *(later.trips for later in counts[number + 1 :])])
        values += f"{inner.text(loop.variable)} = {count.value(f'{own_turn} % {count.trips}')};"
        ends += f"{inner.text(loop.variable)} = {count.value(count.trips)};"
    return (
        before,
        total,
        f"{work} for (long {turn} = 0; {turn} < {length}; {turn}++) {{ {values} {body} }} {ends}",
    )


def _sections(scope: Scope, construct: Construct) -> list[list[Statement]]:
    if construct.body.kind != "{":
        raise construct.body.tokens[0].error("`omp sections` must be followed by a block")
    groups: list[list[Statement]] = []
    for part in construct.body.parts:
        section = scope.function.constructs.get(part)
        if not groups or (section and section.kind == "section"):
            groups.append([])
        groups[-1].append(part)
    return groups
