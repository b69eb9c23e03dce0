"""A strategy: each hot parallel loop becomes an accelerator, with twice the lanes for as long as it fits.

demac map examples/mapping/nbody.cpp --on sim:cores=1 --strategy examples/strategies/lanes.py -o mapped
"""

from demac.meta import Design, Mapping, RefusedError, Synthesiser, analyses, transforms


def strategy(mapping: Mapping) -> None:
    tool, taken = Synthesiser(mapping.platform), []
    for loop in mapping.hotspots():
        if any(outer.contains(loop) for outer in taken):
            continue
        if not analyses.parallel_loop(loop) or not tool.check(loop):
            continue
        kernel, usage = mapping.kernel(loop), mapping.usage(loop)
        best = Design("accelerator")
        for count in (2, 4, 8):
            copy = kernel.project()
            outermost = copy.function(kernel.function).query("For").nodes()[0]
            try:
                transforms.lanes(outermost, count)
            except RefusedError:
                break
            wider = Design("accelerator", text=copy.text(), steps=(f"{count} lanes",))
            if not tool.estimate(kernel, wider, usage).utilisation.fits:
                break
            best = wider
        mapping.place(loop, best)
        taken.append(loop)
