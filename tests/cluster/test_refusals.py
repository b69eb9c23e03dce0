"""What a node and the head make of strangers, and of frames that make no sense."""

import json
import socket
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

import demac
from demac_cluster import codec, frames
from demac_cluster import messages as m
from demac_cluster.codec import Malformed
from demac_cluster.communicators.zeromq import Keys, ZeroMq
from demac_cluster.frames import Frame, Kind
from demac_cluster.head.contacts import survey
from tests.cluster.rig import ONE_WORKER, Rig, children_of
from tests.patience import eventually

FIB = Path(__file__).parents[2] / "examples" / "fib.c"


@pytest.fixture(scope="module")
def rig():
    with Rig(ONE_WORKER) as rig:
        yield rig


@pytest.fixture
def client(rig):
    """One that has the key."""
    communicator = ZeroMq(rig.keys)
    yield communicator
    communicator.close()


def answer(communicator, rig, data):
    communicator.send(rig.nodes()[0].address, data)
    return Frame.unpack(eventually(lambda: communicator.wait(0.1, ())[0])[0][1])


def about(rig):
    communicator = ZeroMq(rig.keys)
    try:
        return eventually(lambda: survey(communicator, rig.nodes())[0])
    finally:
        communicator.close()


def opening(rig, job):
    """The frames with which a head opens a job. A node that takes them starts the image's processes."""
    image = demac.load(FIB).fib.image(rig.machine.description.architecture)
    data = b"".join(codec.encode(m.Envelope(0, 2, m.Open(1, ((m.Member(2, "node0", 0), image.to_json()),)))))
    return Frame(Kind.DATA, job, 0, 1, 0, 0, len(data), [data]).pack()


@pytest.mark.parametrize("stranger", ["another key", "no encryption", "another node's key"])
def test_client_without_the_key_gets_nothing_run(stranger):
    with Rig(ONE_WORKER) as rig, zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
        keys = (
            replace(Keys.new(), node_public=rig.keys.node_public) if stranger == "another key" else Keys.new()
        )
        dealer.linger = 0
        if stranger != "no encryption":
            dealer.curve_serverkey, dealer.curve_publickey = (
                keys.node_public.encode(),
                keys.client_public.encode(),
            )
            dealer.curve_secretkey = keys.client_secret.encode()
        with dealer.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            frame = opening(rig, 1)
            dealer.connect(rig.nodes()[0].address)
            with suppress(zmq.Again):  # it has been turned away already
                dealer.send(frame, zmq.NOBLOCK)
                dealer.send(frames.control(m.Stop()), zmq.NOBLOCK)
            assert monitor.poll(60_000)
            dealer.disable_monitor()

        told = about(rig)
        assert (told.jobs, told.jobs_ended, children_of(told.pid), dealer.poll(0)) == (0, 0, [], 0)
        # With the key, the very same frame does start the program.
        communicator = ZeroMq(rig.keys)
        answer(communicator, rig, opening(rig, 1))
        assert eventually(lambda: children_of(told.pid))
        communicator.close()


def test_node_listens_on_loopback_alone(rig):
    port = int(rig.nodes()[0].address.rpartition(":")[2])
    rows = [
        line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()
    ]

    assert [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{port:04X}")] == [
        f"0100007F:{port:04X}"
    ]


def with_text(text):
    return Frame(Kind.CONTROL, parts=[len(text).to_bytes(4, "little"), text]).pack()


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "not a frame"),
        (b"\x80\x04cos\nsystem\n.", "not a frame"),
        (b"DMAC\x02\x00" + bytes(60), "version 2 of the protocol, and this end speaks 1"),
        (b"DMAC\x01\x00\x03", "not 7"),
        (Frame(9).pack(), "no kind of frame 9"),
        (with_text(b"{"), "not JSON"),
        (with_text(b"[" * 100000), "not JSON"),
        (with_text(b'[0,0,["Explode",[]],0]'), "no message `Explode`"),
        (with_text(b'[0,0,["Steal",["all"]],0]'), "expected int"),
        (with_text(b'[0,0,["Have",["x",99]],0]'), "longer than its message"),
        (frames.control(m.Steal(1)), "belongs in a job"),
    ],
    ids=range(11),
)
def test_malformed_frame_is_refused_with_a_reason(rig, client, data, why):
    assert why in codec.decode(answer(client, rig, data).parts[0]).message.why


@pytest.mark.parametrize(
    ("job", "total", "data", "why"),
    [
        (11, 1 << 60, b"x", "more than this computer can hold"),
        (12, 3, b"abc", "refused a message"),
        (13, None, m.Open(1, ((m.Member(2, "node0", 0), "{}"),)), "the image is damaged"),
    ],
)
def test_malformed_message_fails_its_own_job_alone(rig, client, job, total, data, why):
    data = data if total else b"".join(codec.encode(m.Envelope(0, 2, data)))
    reply = answer(client, rig, Frame(Kind.DATA, job, 0, 1, 0, 0, total or len(data), [data]).pack())

    assert why in codec.decode(reply.parts[0]).message.message
    assert rig.machine.run(demac.load(FIB).fib, n=20).outputs["result"] == 6765


def test_oversized_frame_and_stray_bytes_only_end_their_connections(rig, client):
    address = rig.nodes()[0].address
    client.send(address, bytes(4 * frames.LONGEST))
    with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as stray:
        stray.sendall(b"GET / HTTP/1.0\r\n\r\n" * 100)

    assert eventually(lambda: client.wait(0.1, ()) and client.broken()) == [address]
    assert rig.machine.run(demac.load(FIB).fib, n=20).outputs["result"] == 6765


def test_node_of_another_version_is_named(rig, monkeypatch):
    monkeypatch.setattr("demac_cluster.head.commission.__version__", "99")

    with pytest.raises(demac.TargetError, match=r"node `node0` runs demac \S+, and this is 99"):
        rig.machine.run(demac.load(FIB).fib, n=2)


SAMPLE = m.Envelope(
    2,
    4,
    m.Lend(7, m.Parcel("f", "[]", 1, b"abc", b"", (m.Blob("d", None), m.Blob("", b"xy")), ((1, 2),)), True),
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists, max_leaves=6
)


def test_message_comes_back_as_it_was():
    assert codec.decode(b"".join(codec.encode(SAMPLE))) == SAMPLE


@settings(max_examples=300, deadline=None, database=None)
@given(st.data(), values)
def test_any_damage_to_a_message_is_refused_or_leaves_one_of_the_right_types(data, value):
    head, *buffers = codec.encode(SAMPLE)
    tree = place = json.loads(head[4:])
    while isinstance(inner := place[index := data.draw(st.integers(0, len(place) - 1))], list) and data.draw(
        st.booleans()
    ):
        place = inner
    place[index] = value
    text = json.dumps(tree).encode()
    damaged = b"".join([len(text).to_bytes(4, "little"), text, *buffers])
    try:
        envelope = codec.decode(damaged)
    except Malformed:
        return

    assert json.loads(codec.encode(envelope)[0][4:]) == tree


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("cluster", "either `nodes=N` or `file=cluster.toml`"),
        ("cluster:nodes=0", "from 1 to the limit of 256"),
        ("cluster:node=2", "Did you mean `nodes`"),
        ("cluster:file=a.toml,each=sim", "`each` goes with `nodes`"),
        ("cluster:nodes=2,each=gpu", "unknown target `gpu`"),
        ("cluster:nodes=2,each=[cluster:nodes=2]", "a node is one machine"),
        ("cluster:nodes=2,each=[cpu:check=on]", "checking mode"),
        ("mpi:each=[sim:scheduler=software]", "needs the hardware scheduler"),
        ("mpi:each=[cpu:trace=on]", "a key of the whole cluster"),
    ],
)
def test_target_that_names_no_cluster_is_refused(target, words):
    with pytest.raises(demac.TargetError, match=words):
        demac.connect(target)


def test_node_of_a_release_without_accelerators_is_understood():
    text = b'[0,0,["About",["old",1,"0.0.1",[["host","cpu","x86_64",2,true,""]],0,0,0,0,0]],0]'

    about = codec.decode(len(text).to_bytes(4, "little") + text).message

    assert about.machines == (m.Equipment("host", "cpu", "x86_64", 2),)
