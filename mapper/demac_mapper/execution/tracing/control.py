"""Control dependence: which branches decide whether a block runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence


def deciders(successors: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """For each block, those with one way out that surely leads to it, and another that may not."""
    names = list(successors)
    bit = {name: 1 << number for number, name in enumerate(names)}
    everything = (1 << len(names)) - 1
    sure = {name: everything if successors[name] else bit[name] for name in names}
    is_changed = True
    while is_changed:
        is_changed = False
        for name in (each for each in reversed(names) if successors[each]):
            common = everything
            for successor in successors[name]:
                common &= sure[successor]
            is_changed |= sure[name] != common | bit[name]
            sure[name] = common | bit[name]
    found: dict[str, list[str]] = {name: [] for name in names}
    for name in (each for each in names if len(successors[each]) > 1):
        decided = 0
        for successor in successors[name]:
            # From a loop that only a call can leave, no way leads to the end.
            reached = bit[successor] if sure[name] == everything else sure[successor]
            decided |= reached & ~(0 if sure[name] == everything else sure[name] ^ bit[name])
        while decided:
            found[names[(decided & -decided).bit_length() - 1]].append(name)
            decided &= decided - 1
    return found
