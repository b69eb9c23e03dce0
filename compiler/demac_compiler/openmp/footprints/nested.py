"""The accesses that a construct inside a procedure makes itself: for its clauses' values, and its copies."""

from ..constructs import Construct
from ..sharing import sharing, used_in
from .accesses import Pointer, lose
from .expressions import Evaluator
from .polynomials import ZERO


def follow_clauses(evaluator: Evaluator, construct: Construct) -> None:
    function, data = evaluator.function, sharing(evaluator.function, construct)
    for clause in construct.clauses:
        bounds = (run for item in clause.items for subscript in item.subscripts for run in subscript)
        for run in filter(None, (clause.value, *bounds)):
            evaluator.value(function.expression(run))
    implied = used_in(function, construct.body) if construct.kind in ("task", "taskloop") else {}
    copied = [v for v in implied if v.is_automatic and v not in (*data.shared, *data.private)]
    for variable in (*copied, *data.firstprivate, *data.lastprivate, *data.reduced):
        is_written = variable in (*data.lastprivate, *data.reduced)
        if (whole := evaluator.objects.get(variable)) is None:
            if variable in data.reduced:
                lose(evaluator.values.get(variable), "it holds a reduction over {}")
            continue
        for writes in (False, True)[: 1 + is_written]:
            evaluator.access(Pointer(whole.root, ZERO), writes=writes, length=whole.stride)
