"""The C library and arithmetic give the same results on every machine."""

import math

import numpy as np
import pytest

from tests.suite.targets import ARRAY, CLUSTERS, DEDICATED, SOFTWARE, marked

SEED = 20
REPEATS = (SOFTWARE, DEDICATED, CLUSTERS[1], ARRAY)


@pytest.fixture(params=marked("cpu:workers=2", "sim:cores=4", CLUSTERS[0], *REPEATS, slow=REPEATS))
def reckoner(request, machines):
    """The slow ones compute with the same cores and the same library as `sim:cores=4`."""
    return machines(request.param)


@pytest.fixture
def library(load):
    return load("library")


@pytest.fixture
def on_both(machines):
    """Runs an entry on the FPGA, and on the host's processor and C library as the reference."""
    return lambda entry, **arguments: [
        machines(target).run(entry, arguments) for target in ("sim:cores=4", "cpu:workers=2")
    ]


def test_printf_formats_reals_as_the_host_does(on_both, library):
    formats = [
        "%f",
        "%.0f",
        "%#.0f",
        "%+.2f",
        "%012.3f",
        "%.20f",
        "%e",
        "%-12.1E|",
        "%g",
        "%#g",
        "%.1g",
        "%.17G",
        "%a",
        "%.2A",
    ]
    values = [
        0.0,
        -0.0,
        0.5,
        1.5,
        2.5,
        0.125,
        0.05,
        9.9999996,
        1e-5,
        123456.5,
        999999.5,
        -1 / 3,
        1e22,
        0.0001,
    ]
    values += [math.inf, -math.inf, math.nan]
    text = b"".join(f"{item}\n\0".encode() for item in formats)

    sim, cpu = on_both(
        library.print_reals, size=len(text), count=len(formats), formats=text, n=len(values), values=values
    )

    # glibc drops the zeros that `%#g` must keep when rounding carries into a new digit.
    assert sim.printed.splitlines() == cpu.printed.replace("1.e+06", "1.00000e+06").splitlines()
    assert len(sim.printed.splitlines()) == len(formats) * len(values)


@pytest.mark.slow
def test_printf_is_exact_at_the_ends_of_the_range(reckoner, library):
    values = [5e-324, 2.2250738585072014e-308, 1.7976931348623157e308]
    run = reckoner.run(
        library.print_reals, size=13, count=2, formats=b"%.40e\n\0%.1f\n\0", n=3, values=values
    )

    assert run.printed.split() == [f"{value:{shape}}" for shape in (".40e", ".1f") for value in values]


def test_printf_formats_the_rest_as_the_host_does(on_both, library):
    values = [0, 1, -1, 255, -(2**31), 2**31 - 1, 2**63 - 1, -(2**63), 123456789012]

    sim, cpu = on_both(library.print_others, n=len(values), values=values)

    assert sim.printed.splitlines() == cpu.printed.splitlines()
    assert sim.printed.endswith("one two three\n")


def test_integer_arithmetic_matches_the_host(on_both, library):
    print("seed", SEED)
    edges = [0, 1, -1, 2, 31, 32, -(2**31), 2**31 - 1, 0x8000, -0x8001]
    a, b = np.random.default_rng(SEED).integers(-(2**31), 2**31, (2, 200))
    a[:100], b[:100] = np.repeat(edges, 10), np.tile(edges, 10)

    sim, cpu = on_both(library.integers, n=200, a=a, b=b)

    assert sim.outputs["r"].tolist() == cpu.outputs["r"].tolist()
    assert sim.outputs["r"][2::20].tolist() == (a * b).tolist()


def test_real_arithmetic_has_numpys_bits(reckoner, library):
    print("seed", SEED)
    random = np.random.default_rng(SEED)
    a, b = random.normal(size=(2, 40)) * 10.0 ** random.integers(-21, 19, (2, 40))

    run = reckoner.run(library.reals, n=40, a=a, b=b)

    for name, kind in (("singles", np.float32), ("doubles", np.float64)):
        x, y = a.astype(kind), b.astype(kind)
        with np.errstate(all="ignore"):
            expected = np.stack([x + y, x - y, x * y, x / y, np.sqrt(abs(x)), x * y + x], axis=1)
        assert run.outputs[name].tobytes() == expected.tobytes()


@pytest.mark.parametrize(("name", "kind"), [("singles", np.float32), ("doubles", np.float64)])
def test_tiny_quotients_are_rounded_once(reckoner, library, name, kind):
    print("seed", SEED)
    random, facts = np.random.default_rng(SEED), np.finfo(kind)
    a = (random.normal(size=150) * 2.0 ** random.integers(-8, 8, 150) * facts.smallest_normal).astype(kind)
    b = (random.normal(size=150) * 2.0 ** random.integers(-2, facts.nmant + 4, 150)).astype(kind)
    # Ties, and the edges of the subnormals.
    a[:8], b[:8] = np.arange(8) * facts.smallest_subnormal, 2
    a[8:12], b[8:12] = facts.smallest_normal, [np.inf, -facts.max, 1 + facts.eps, 1]

    run = reckoner.run(library.reals, n=150, a=a.astype(float), b=b.astype(float))

    with np.errstate(under="ignore"):
        assert run.outputs[name][3::6].tobytes() == (a / b).tobytes()


def test_single_precision_has_the_hosts_bits(on_both, library):
    print("seed", SEED)
    random = np.random.default_rng(SEED)
    edges = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.49999997, 8388607.5, 1e-45, -3e-39, 1.1754944e-38, 3e38]
    a, b, c = (random.normal(size=(3, 60)) * 10.0 ** random.integers(-23, 10, (3, 60))).astype(np.float32)
    a[: len(edges)], c[30:] = edges, -a[30:] * b[30:]

    sim, cpu = on_both(library.singles, n=60, a=a, b=b, c=c)

    assert sim.outputs["reals"].view(np.uint32).tolist() == cpu.outputs["reals"].view(np.uint32).tolist()
    assert sim.outputs["whole"].tolist() == cpu.outputs["whole"].tolist()


def test_math_functions_match_the_host(on_both, library):
    sim, cpu = on_both(library.functions, x=0.3, y=4.7)

    np.testing.assert_allclose(sim.outputs["r"][:22], cpu.outputs["r"][:22], rtol=1e-15)
    np.testing.assert_allclose(sim.outputs["r"][22:], [math.exp(0.3), 4.7**0.3], rtol=3e-7)


def test_string_functions_match_the_host(on_both, library):
    text = b"hello codelets 1234 world\0"

    sim, cpu = on_both(library.strings, n=len(text), text=text)

    assert sim.printed == cpu.printed
    assert "1234 H 5\n" in sim.printed


def test_machine_describes_itself_to_programs(machine, library):
    run = machine.run(library.queries)
    nodes = len(run.stats.nodes or run.stats.boards or [machine])

    assert run.outputs["answers"].tolist() == [machine.description.cores // nodes, 0, nodes, 1]
