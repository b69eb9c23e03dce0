"""Cluster files and hostfiles, and where their nodes would listen. Nothing here opens a connection."""

from pathlib import Path

import pytest

import demac
from demac_cluster.launch import description, network
from demac_cluster.launch.courier import command_for
from demac_cluster.launch.description import Node
from demac_cluster.launch.network import Place

TOML = """\
version = 1
[defaults]  # for every café
machine = "cpu:workers=2"
ssh_options = ["ProxyJump=gate"]
python = "~/env/bin/python"

[[node]]
name = "a"
[[node]]
name = "board1"
host = "xilinx@board1"
machine = ["cpu", "sim:cores=2"]
port = 7000
bind = "*"
ssh_port = 2222
ssh_identity = "keys/board"
"""
HOSTS = "# café\nlocalhost\nlab1:4\nme@lab2 slots=2 max_slots=8  # two\n\nlab3\nlab3\nlab1 slots = 1\n"
A = '[[node]]\nname = "a"\n'
NEAR, FAR = "192.0.2.1", "192.0.2.2"


@pytest.fixture
def read(tmp_path):
    def read(content, name="cluster.toml"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return description.read(tmp_path / name)

    return read


def refusal(attempt):
    with pytest.raises(demac.Error) as failure:
        attempt()
    assert failure.value.exit_status == 2
    return str(failure.value)


def test_a_file_gives_nodes_with_their_defaults_and_paths_beside_it(read, tmp_path):
    ssh = ("-p", "2222", "-i", str(tmp_path / "keys/board"), "-o", "ProxyJump=gate")
    assert read(TOML) == [
        Node("a", ("cpu:workers=2",)),
        Node("board1", ("cpu", "sim:cores=2"), "xilinx@board1", "", "0.0.0.0", 7000, "~/env/bin/python", ssh),
    ]


def test_the_example_needs_no_other_computer():
    nodes = description.read(Path(__file__).parents[2] / "examples/cluster.toml")
    assert [(node.name, node.host) for node in nodes] == [("a", ""), ("b", "")]


def test_a_hostfile_gives_a_node_for_each_host_with_its_slots_as_workers(read):
    assert read(HOSTS, "hosts") == [
        Node("localhost"),
        Node("lab1", ("cpu:workers=5",), "lab1"),
        Node("lab2", ("cpu:workers=2",), "me@lab2"),
        Node("lab3", ("cpu:workers=2",), "lab3"),
    ]
    assert read("[2001:db8::1]:2\nlab user=me port=22\nlab\n", "hosts") == [
        Node("2001:db8::1", ("cpu:workers=2",), "2001:db8::1"),
        Node("lab", host="me@lab", ssh=("-p", "22")),
        Node("lab#2", host="lab"),
    ]


@pytest.mark.parametrize("text", [TOML, HOSTS], ids=["toml", "hostfile"])
def test_how_a_file_was_saved_makes_no_difference(read, text):
    forms = [text.encode("utf-8-sig"), text.encode("latin-1"), text.replace("\n", "\r\n"), text.rstrip()]
    assert [read(form, "nodes") for form in forms] == [read(text, "nodes")] * len(forms)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "lists no node"),
        ("[[node]\n", "not valid TOML"),
        (A.encode("utf-16"), "save it as UTF-8"),
        ('[[node]]\nname = "é"'.encode("latin-1"), "save the file as UTF-8"),
        ("version = 2\n" + A, "upgrade demac"),
        ('[node]\nname = "a"', "two brackets"),
        ('[[nodes]]\nname = "a"', "Did you mean `node`?"),
        ('name = "a"', "belongs under a [[node]]"),
        ("[[node]]", "has no name"),
        ("[[node]]\nname = 1", "`name` must be"),
        (A + A, "2 nodes are called `a`"),
        (A * 1025, "the limit is 1,024"),
        (A + 'machin = "cpu"', "Did you mean `machine`?"),
        (A + "workers = 2", "cpu:workers=N"),
        (A + 'machine = "cpu:worker=2"', "[[node]] 1: target `cpu` has no key `worker`"),
        (A + 'machine = "cluster:nodes=2"', "a node is one machine"),
        (A + 'machine = ["cpu", "cpu"]', "at most one CPU"),
        (A + "machine = []", "`machine` must be"),
        (A + "port = 65536", "`port` must be"),
        (A + "port = true", "`port` must be"),
        (A + 'address = "lab:80"', "`address` must be"),
        (A + "ssh_port = 22", "has a `host`"),
        (A + 'host = "-oProxyCommand=x"', "`host` must be"),
        (A + 'host = "me@-x"', "`host` must be"),
        (A + 'host = "a;b"', "`host` must be"),
        (A + 'host = "lab:22"', "`ssh_port` gives a port"),
        (A + 'host = "lab"\npython = "-x"', "`python` must be"),
        (A + 'host = "lab"\nssh_options = ["-v"]', "without `-o`"),
        ('[defaults]\nport = "x"\n' + A, "[defaults]: `port`"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_mistake_in_toml_is_named(read, content, expected):
    message = refusal(lambda: read(content))
    assert "cluster.toml" in message and expected in message


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("lab slot=4", "Did you mean `slots`?"),
        ("lab 4", "not key=value"),
        ("lab:0", "above zero"),
        ("lab:2 slots=2", "given twice"),
        ("lab:999", "limit of 256"),
        (":4", "names no host"),
        ("-lab", "`host` must be"),
    ],
)
def test_a_mistake_in_a_hostfile_is_named_with_its_line(read, line, expected):
    message = refusal(lambda: read(f"# hosts\n{line}\n", "hosts"))
    assert "hosts: line 2: " in message and expected in message


def test_no_option_of_the_users_can_bring_back_prompts():
    command = command_for(Node("a", host="lab", ssh=("-o", "BatchMode=no")))
    assert command.index("-oBatchMode=yes") < command.index("BatchMode=no")  # ssh keeps the first
    assert command[-3:-1] == ["--", "lab"]


@pytest.mark.parametrize(
    ("node", "hostname", "place"),
    [
        (Node("a"), "", Place("", "127.0.0.1", "127.0.0.1")),
        (Node("a", address=NEAR), "", Place("", NEAR, NEAR)),
        (Node("a", bind=NEAR), "", Place("", NEAR, NEAR)),
        (Node("a", host="alias"), "127.0.0.1", Place("", "127.0.0.1", "127.0.0.1")),
        (Node("a", host="alias"), FAR, Place(FAR, FAR, FAR)),
        (Node("a", host="alias", bind="0.0.0.0"), FAR, Place(FAR, FAR, "0.0.0.0")),
        (Node("a", host="alias", address=NEAR), FAR, Place(FAR, NEAR, NEAR)),
    ],
)
def test_a_node_listens_at_its_address_alone_unless_the_file_says_otherwise(node, hostname, place):
    assert network.place_of(node, hostname) == place


def check(*nodes):
    network.check(nodes, {node.name: network.place_of(node, node.host) for node in nodes})


def test_nodes_that_could_not_reach_each_other_are_refused():
    far = Node("far", host=FAR)
    check(Node("near", address=NEAR), far)
    for near in (Node("near"), Node("near", bind="0.0.0.0"), Node("near", address=NEAR, bind="127.0.0.1")):
        assert "`near` is on loopback alone, where node `far`" in refusal(lambda near=near: check(near, far))
    assert "the head cannot reach" in refusal(lambda: check(Node("far", host=FAR, bind="127.0.0.1")))
    assert "its own `port`" in refusal(lambda: check(Node("a", port=7000), Node("b", port=7000)))
    assert "a value for `bind`" in refusal(lambda: check(Node("a", address="0.0.0.0")))
