"""Arrays' shapes, the keys that name them, and their wiring on a ULX3S."""

from collections import Counter
from itertools import product

import pytest

from demac_hdl.boards import description
from demac_hdl.boards.ecp5 import headers, top
from demac_hdl.config import Config
from demac_host.array import lending, spreading
from demac_runtime.errors import TargetError
from demac_runtime.fpga import addresses
from demac_runtime.targets import parse_target
from demac_runtime.topology import Topology
from tests.boards.test_build import answer

SHAPES = list(product(["2", "5", "2x2", "4x3", "2x2x2", "3x4x5"], ["mesh", "torus"]))
ULX3S = description.find("ulx3s-85f").ecp5


def distances(topology, start):
    found = {start: 0}
    for board in (queue := [start]):
        fresh = [end.board for end in topology.neighbours(board).values() if end.board not in found]
        found |= dict.fromkeys(fresh, found[board] + 1)
        queue += fresh
    return found


@pytest.mark.parametrize(("boards", "kind"), SHAPES)
def test_routes_are_shortest_and_follow_the_cables(boards, kind):
    topology = Topology.of(boards, kind)
    cables = {frozenset(cable) for cable in topology.cables()}
    assert max(Counter(end for cable in cables for end in cable).values()) == 1

    for start in (0, topology.boards // 2, topology.boards - 1):
        for goal, distance in distances(topology, start).items():
            path = list(topology.path(start, goal))
            assert len(path) == distance and all(frozenset(link) in cables for link in path)
            assert [start, *(there.board for _, there in path)] == [*(here.board for here, _ in path), goal]


@pytest.mark.parametrize(
    ("boards", "size"), [("2", 64), ("2x2x2", 1472), ("2x2x2", 50_048), ("5x3", 1 << 20)]
)
def test_an_image_reaches_every_board_from_one_that_has_it(boards, size):
    topology, lines = Topology.of(boards), range(640, 640 + size, 64)
    held = [set(lines), *(set() for _ in range(topology.boards - 1))]

    plan = spreading.rounds(topology, lines.start, lines.stop)

    for copies in plan:
        parts = [set(range(each.start, each.start + each.size, 64)) for each in copies]
        assert len({each.source for each in copies}) == len(copies)
        assert all(part <= held[each.source] for each, part in zip(copies, parts, strict=True))
        for each, part in zip(copies, parts, strict=True):
            held[each.goal] |= part
    assert all(own == set(lines) for own in held)
    assert sum(max(each.size for each in copies) for copies in plan) <= 1.3 * size + 4096


@pytest.mark.parametrize(("boards", "cores"), [(2, 16), (16, 16), (17, 8), (32, 8), (33, 4), (64, 4)])
def test_a_tag_tells_boards_apart_and_leaves_the_slot(boards, cores):
    mask, tags = lending.tag_mask(boards), {lending.tag(board) for board in range(boards)}

    assert len(tags) == boards and all(tag & ~mask == 0 for tag in tags)
    assert all(addresses.window(core) + (1 << 27) - 16 & mask == 0 for core in range(cores))


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("sim:boards=2X1x02,link_errors=.00001", "sim:cores=4,boards=2x2,link_errors=1e-05"),
        ("sim:boards=1x1", "sim:cores=4"),
        ("sim:boards=3,topology=torus,link_cut=0x-@7", "sim:cores=4,boards=3,topology=torus,link_cut=0x-@7"),
        ("serial:boards=4x4", "serial:boards=4x4"),
    ],
)
def test_a_target_has_one_name(target, name):
    assert str(parse_target(target)) == str(parse_target(name)) == name


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        *(
            (f"boards={text}", "one to three sides")
            for text in ("0", "2x", "2x2x2x2", "17", "5x5x5", "-2", "two")
        ),
        *((f"boards=2,link_errors={text}", "a probability") for text in ("2", "-1", "nan", "1e999", "")),
        ("link_errors=1e-5", "`link_errors` is for an array of boards; add `boards`"),
        ("topology=torus", "add `boards`"),
        ("boards=2,topology=ring", "`mesh` or `torus`"),
        ("boards=2,scheduler=software", "needs the hardware scheduler"),
        ("boards=4x4x4,cores=5", "the limit is 4 `cores`"),
        ("boards=2,memory=128M", "the limit of `memory` is 127 MB"),
        ("boards=2,link_cut=x", "such as `1y@5000`"),
        ("boards=3,link_cut=0x-@1", r"its ports are `x\+`"),
        ("boards=2,link_cut=2x@1", "the boards are 0 to 1"),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(TargetError, match=message):
        parse_target(f"sim:{keys}")


@pytest.mark.parametrize(("boards", "kind"), SHAPES)
def test_the_wiring_joins_the_pins_that_the_bitstream_uses(boards, kind):
    topology = Topology.of(boards, kind)
    lanes = headers.lanes_for(ULX3S.headers, len(topology.ports), "ulx3s-85f")
    constraints = top.constraints(ULX3S, Config(ports=topology.counts, lanes=lanes), 50)
    sites = {
        f"{header.name} {label}": site
        for header in ULX3S.headers
        for label, site in zip(
            header.send_labels + header.receive_labels, header.sends + header.receives, strict=True
        )
    }
    numbers = {str(port): number for number, port in enumerate(topology.ports)}

    wires = headers.wires(ULX3S.headers, lanes, topology)

    assert lanes == (4 if len(topology.ports) <= 4 else 2)
    assert len({(wire.to_board, wire.to_pin) for wire in wires}) == 2 * (lanes + 1) * len(topology.cables())
    for wire in wires:
        bit = "_clock" if wire.signal == "clock" else f"[{wire.signal[-1]}]"
        assert f'"link{numbers[wire.from_port]}_tx{bit}" SITE "{sites[wire.from_pin]}"' in constraints
        assert f'"link{numbers[wire.to_port]}_rx{bit}" SITE "{sites[wire.to_pin]}"' in constraints


def test_the_table_has_each_way_of_each_cable():
    text = " ".join(headers.table(ULX3S.headers, 4, Topology.of("3")).split())

    assert "board 1 x+ J1 GP0 GP1 GP2 GP3 GP4 board 2 x- J1 GN5 GN6" in text and text.count(" GP") == 20
    assert len(answer("--board", "ulx3s-85f", "--boards", "3", "--wiring")["wiring"]) == 20


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--board pynq-z2 --boards 2 --wiring", "only for ECP5 boards"),
        ("--board ulx3s-85f --wiring", "needs an array"),
        ("--board ulx3s-85f --boards 9x9 --wiring", "`--boards` must be one to three sides"),
    ],
)
def test_a_build_that_cannot_have_links_is_refused(words, message):
    assert message in answer(*words.split(), status=2)["error"]["message"]
