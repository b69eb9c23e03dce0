"""Fuses chains: a codelet whose one signal is the last thing that another does takes that signal's place.

No parallelism is lost, since the two could never overlap. A `codir.firing` marks the seam, so the second is
still counted, and blamed for its faults.
"""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from ..analysis.survey import Survey
from ..codir import dialect as ir
from ..codir.structure import definer, erase, location, make
from ..emission.plan import Codelet, Plan
from ..emission.statements import parse
from . import signals

_LONGEST_CHAIN = 16
"""Each link nests a block in the one before, and C compilers limit that."""


def fuse_chains(plan: Plan, survey: Survey) -> bool:
    once, live = signals.at_most_once(plan), signals.live(plan)
    links = {sender.name: each for each in live if (sender := _sender(each, once))}
    chains: list[list[Codelet]] = []
    heads = [each for each in live if each.name in links and each not in links.values()]
    for head in heads:
        chain = [head]
        while follower := links.get(chain[-1].name):
            if not _may_join(chain, follower, survey):
                heads.append(follower)
                break
            chain.append(follower)
        chains.append(chain)
    followers = [follower for chain in chains for follower in reversed(chain[1:])]
    for follower in followers:
        _fuse(follower)
    return bool(followers)


def _sender(codelet: Codelet, once: list[Codelet]) -> Codelet | None:
    """The codelet that signals this one as it ends, on every path that does not end with giving `done`."""
    match signals.users(codelet):
        case [ir.SignalOp() | ir.SyncOp() as signal] if signal.slot is codelet.op.slot:
            sender = next((each for each in once if each.op is signal.parent_op()), None)
        case _:
            return None
    if sender is None or codelet.count != 1 or codelet not in once or not parse(codelet.op):
        return None
    block = parse(sender.op)
    if block is None or any(isinstance(op, ir.GroupOp) for op in sender.op.walk()):
        return None
    ends = [list(end.words) for end in block.ends() if not _gives_done(*end.words)]
    return sender if ends == [[signal]] else None


def _gives_done(*words: object) -> bool:
    match words:
        case [act] if isinstance(act, ir.Signalling):
            return isinstance(definer(act.slot), ir.DoneOp)
    return False


def _may_join(chain: list[Codelet], follower: Codelet, survey: Survey) -> bool:
    """No local may hide a name from it. And for a deadlock's report, it must wait whenever the head does."""
    free = survey.scope(follower.op).free
    hides = any(survey.scope(each.op).declared & free for each in chain)
    return not hides and len(chain) < _LONGEST_CHAIN and (chain[0].reset == 0 or follower.reset == 1)


def _fuse(follower: Codelet) -> None:
    (signal,) = signals.users(follower)
    at, block, slot = location(signal), signal.parent_block(), definer(follower.op.slot)
    assert block is not None
    opening = "{ *($1) = ($0);" if isinstance(signal, ir.SyncOp) else "{"
    code: list[Operation] = [
        make(ir.TextOp, at, signal.operands[:-1], text=opening),
        make(ir.FiringOp, location(follower.op), identifier=follower.name),
        make(ir.TextOp, location(follower.op), text=";"),
        *(follower.op.body.block.detach_op(op) for op in list(follower.op.body.block.ops)),
        make(ir.TextOp, at, text="}"),
    ]
    block.insert_ops_before(code, signal)
    _drop_semicolon(signal)
    for op in (signal, follower.op, slot):
        erase(op)


def _drop_semicolon(signal: Operation) -> None:
    """A block with one after it would part an `if` from its `else`."""
    after = signal.next_op
    while not (isinstance(after, ir.TextOp) and after.text.data.lstrip().startswith(";")):
        assert after is not None
        after = after.next_op
    after.text = StringAttr(after.text.data.lstrip()[1:].lstrip())
    if not after.text.data:
        erase(after)
