"""Groups that cannot all be kept."""

from types import SimpleNamespace

from demac_mapper.flow import overlapping
from demac_runtime.errors import OutOfMemoryError


class Kernel:
    def __init__(self, name):
        self.name = name


def test_groups_that_fail_only_together_lose_the_one_that_gains_least():
    def plan(name, seconds):
        group, before = SimpleNamespace(kernel=Kernel(name)), SimpleNamespace(entries=1, seconds=seconds)
        return SimpleNamespace(group=group, before=before, beside=0, refusal=None, after=None, files=tuple)

    def run(designs):
        if len(designs) > 2:
            raise OutOfMemoryError("no room")
        return None, {kernel.name: SimpleNamespace(calls=1, cycles=None, seconds=1) for kernel in designs}

    plans = [plan("a", 9), plan("b", 2), plan("c", 5), plan("d", 7)]
    overlapping._measure(SimpleNamespace(judge=SimpleNamespace(run=run)), plans, [])

    assert [each.group.kernel.name for each in plans if each.refusal is None] == ["a", "d"]
    assert "beside the other groups" in plans[1].refusal and "no room" in plans[1].refusal
