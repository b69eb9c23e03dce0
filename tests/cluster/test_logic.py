"""The state machines, on a model network that loses, repeats and reorders, while nodes come and go."""

from dataclasses import replace
from functools import partial
from math import inf
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulated import SUM, TREE, Node, World, parcel_of
from demac_cluster import codec
from demac_cluster import messages as m
from demac_cluster.frames import CHUNK, Frame
from demac_cluster.logic import events as e
from demac_cluster.logic.coordinator import Loss
from demac_cluster.logic.links import WINDOW_BYTES, Links
from demac_cluster.logic.manager import Manager
from demac_cluster.logic.outbox import Outbox
from demac_cluster.logic.sections import SectionCache
from demac_cluster.messages import HEAD, Envelope, Member, station_of
from demac_runtime.bounds import Expression

PINNED = replace(TREE, name="pinned", node=Expression("constant", value=0), invokes=())
PROPERTY = settings(max_examples=150, deadline=None, database=None, print_blob=True)


class Weather(World):
    """Every message goes through the codec and the links, over wires that treat frames badly."""

    def __init__(self, nodes, leaves, *, seed, loss=0.0, jitter=0.0):
        super().__init__(nodes, leaves, 0.01, seed=seed)
        self.random, self.loss, self.jitter = Random(seed), loss, jitter
        self.links, self.alarms, self.dead = {}, {}, set()

    def send(self, envelope):
        source, target = station_of(envelope.sender), station_of(envelope.to)
        if source == target:
            self.at(self.now, partial(self.deliver, envelope))
        else:
            self.links_of(source).send(target, codec.encode(envelope))
            self.flush(source)

    def links_of(self, station):
        return self.links.setdefault(station, Links(1, station, 1 << 30))

    def flush(self, station):
        if station in self.dead:
            return
        for peer, data in self.links[station].flush(self.now):
            for _ in range(1 + (self.random.random() < self.loss)):
                if self.random.random() >= self.loss:
                    self.at(
                        self.now + 1e-4 + self.jitter * self.random.random(), partial(self.arrive, peer, data)
                    )
        deadline = self.links[station].deadline()
        if deadline != inf and not self.now < self.alarms.get(station, 0) <= deadline:
            self.alarms[station] = deadline
            self.at(deadline, partial(self.flush, station))

    def arrive(self, station, data):
        if station not in self.dead:
            for message in self.links_of(station).receive(Frame.unpack(data), self.now):
                self.deliver(codec.decode(message))
            self.flush(station)

    def kill(self, station, noticed_after=0.0):
        self.dead.add(station)
        self.nodes[station].is_alive = False
        self.at(self.now + noticed_after, partial(self.tell_head, Loss(station)))

    def join(self):
        self.tell_head(self.invitation(0, joined=True))


def leaves_that(behave, procedures=(TREE,)):
    """A kind of world in which `behave` may take over a leaf."""

    class Odd(Node):
        def start_leaf(self, home, number, join):
            if not behave(self, home, number, join):
                super().start_leaf(home, number, join)

    return type("OddWorld", (Weather,), {"node_kind": Odd, "procedures": procedures})


def assert_right(outcome, leaves):
    assert outcome.failure is None
    assert SUM.unpack(outcome.results.pieces[0]) == (leaves * (leaves - 1) // 2,)
    tallies = [*outcome.tallies, *(report.tally for report in outcome.reports.values())]
    assert sum(count for tally in tallies for _, count in tally.tps) == 2 * leaves - 1


networks = {"seed": st.integers(0, 1 << 32), "loss": st.floats(0, 0.3), "jitter": st.floats(0, 0.05)}
mishaps = st.lists(
    st.tuples(st.floats(0, 0.6), st.sampled_from(["kill", "condemn", "join"]), st.integers(1, 6)), max_size=5
)


@PROPERTY
@given(
    nodes=st.integers(3, 6), leaves=st.integers(1, 200), mishaps=mishaps, delay=st.floats(0, 0.3), **networks
)
def test_answer_and_counts_survive_loss_reordering_and_changes_of_members(
    nodes, leaves, mishaps, delay, **network
):
    world, victims = Weather(nodes, leaves, **network), set()
    for time, mishap, station in mishaps:
        if mishap == "join":
            world.at(time, world.join)
        elif station <= nodes and len(victims | {station}) < 3:
            victims.add(station)
            # One that is only condemned goes on working, and its results come late.
            act = (
                partial(world.kill, station, delay)
                if mishap == "kill"
                else partial(world.tell_head, Loss(station))
            )
            world.at(time, act)

    outcome = world.run()

    assert_right(outcome, leaves)
    assert set(outcome.lost) <= victims


def pins_every_third(node, home, number, join):
    if number % 3 or join.parent is None:
        return False
    loan = next(node.numbers)
    node.loans[loan] = join
    node.events.append(e.Placed(home, loan, parcel_of(number, number + 1, PINNED.name), number // 3 % 2))
    return True


@PROPERTY
@given(nodes=st.integers(2, 5), leaves=st.integers(1, 120), **networks)
def test_job_with_pinned_invokes_ends_only_when_all_is_counted(nodes, leaves, **network):
    world = leaves_that(pins_every_third, (TREE, PINNED))(nodes, leaves, **network)

    assert_right(world.run(), leaves)


@PROPERTY
@given(nodes=st.integers(1, 5), leaves=st.integers(1, 100), stuck=st.integers(0, 99), **networks)
def test_deadlock_is_found_and_only_once_the_rest_has_run(nodes, leaves, stuck, **network):
    started = []
    world = leaves_that(lambda node, home, number, join: started.append(number) or number == stuck % leaves)

    outcome = world(nodes, leaves, **network).run()

    assert outcome.failure.kind == "deadlock"
    assert sorted(started) == list(range(leaves))


@PROPERTY
@given(nodes=st.integers(1, 8), poisoned=st.integers(0, 39), **networks)
def test_leaf_that_kills_every_node_fails_the_job_by_name(nodes, poisoned, **network):
    def kills(node, home, number, join):
        if number == poisoned:
            node.world.kill(station_of(node.member.id), 0.1)
        return number == poisoned

    outcome = leaves_that(kills)(nodes, 40, **network).run()

    assert "procedure `tree` (tree.c:1:1)" in outcome.failure.message
    assert len(outcome.lost) >= min(3, nodes)


def test_orphans_are_cancelled_when_their_lender_is_lost():
    world = Weather(4, 4000, seed=1)
    borrowed = []

    def note():
        borrowed.append({(s, home) for s, node in world.nodes.items() if s != 1 for home in node.guests})

    world.at(0.2, note)
    world.at(0.2, partial(world.kill, 1))
    world.at(0.22, note)
    assert_right(world.run(), 4000)
    assert borrowed[0] and not borrowed[0] & borrowed[1]


def test_head_sees_no_more_messages_for_more_work():
    class Counting(World):
        at_head = 0

        def send(self, envelope):
            self.at_head += HEAD in (envelope.sender, envelope.to)
            super().send(envelope)

    worlds = [Counting(8, leaves, 0.01) for leaves in (8, 4000)]
    for world, leaves in zip(worlds, (8, 4000), strict=True):
        assert_right(world.run(), leaves)
    assert worlds[0].at_head == worlds[1].at_head


@PROPERTY
@given(
    sizes=st.lists(st.sampled_from([0, 1, 100, CHUNK - 1, CHUNK, CHUNK + 1, 3 * CHUNK]), max_size=8),
    **networks,
)
def test_links_deliver_every_message_once_and_in_order(sizes, seed, loss, jitter):
    random, ends, now = Random(seed), [Links(1, 0, 1 << 30), Links(1, 1, 1 << 30)], 0.0
    sent, received, flying = [b"x" + random.randbytes(size) for size in sizes], [], []
    for message in sent:
        ends[0].send(1, [message[:7], message[7:]])
    while not ends[0].is_drained(1) and now < 600:
        flying += [(now + jitter * random.random(), *frame) for end in ends for frame in end.flush(now)]
        now += 0.02
        for _, peer, data in sorted(frame for frame in flying if frame[0] <= now):
            for _ in range(random.choices((0, 1, 2), (loss, 1, loss))[0]):
                received += map(bytes, ends[peer].receive(Frame.unpack(data), now))
        flying = [frame for frame in flying if frame[0] > now]

    assert received == sent
    assert ends[0].backlog == 0


def test_link_sends_one_window_to_a_peer_that_does_not_answer_and_then_names_it():
    links = Links(1, 0, 1 << 30)
    links.send(1, [bytes(5 * WINDOW_BYTES)])

    frames = {Frame.unpack(data).number for second in range(30) for _, data in links.flush(second)}

    assert frames == set(range(WINDOW_BYTES // CHUNK))
    assert links.silent(15) == [1]


def test_message_for_a_third_member_waits_until_earlier_posts_are_carried_out():
    sent = []
    outbox = Outbox(
        2, lambda envelope: sent.append((envelope.to, type(envelope.message))), lambda member: False
    )
    for to in (4, 4, 6, 4):
        outbox.send_in_order(to, m.Post(to << 32, ()))

    assert sent == [(4, m.Post), (4, m.Post), (4, m.Sync)]
    outbox.synced(4)
    assert sent[3:] == [(6, m.Post), (6, m.Sync)]


class Borrower:
    """One manager among three members."""

    def __init__(self, cache):
        members = tuple(Member(2 * station, f"n{station}", station - 1) for station in (1, 2, 3))
        self.roster = m.Roster(members, (), ())
        self.manager = Manager(members[0], [PINNED], cache, most_guests=64, seed=0)
        self.hear(HEAD, self.roster)

    def hear(self, sender, message):
        out = self.manager.handle(Envelope(sender, 2, message), 0)
        return [(each.to, each.message) if isinstance(each, Envelope) else each for each in out]

    def lend(self, sender, loan):
        parcel = replace(parcel_of(0, 1, PINNED.name), blobs=(m.Blob("abc", None),))
        return self.hear(sender, m.Lend(loan, parcel, asked=False))


def test_section_is_asked_for_once_and_then_kept_for_later_jobs():
    cache = SectionCache(100)
    node = Borrower(cache)

    assert node.lend(4, 1) == [(4, m.Want(1, ("abc",)))]
    assert node.lend(6, 1) == []
    admitted = node.hear(4, m.Have("abc", b"data")) + Borrower(cache).lend(4, 2)
    assert sorted((each.key, each.parcel.blobs[0].data) for each in admitted) == [
        ((4, 1), b"data"),
        ((4, 2), b"data"),
        ((6, 1), b"data"),
    ]


@pytest.mark.parametrize("how", ["lost", "cancelled"])
def test_section_is_asked_of_another_lender_when_the_first_will_not_send_it(how):
    node = Borrower(SectionCache(100))
    node.lend(4, 1)
    node.lend(6, 7)

    news = (HEAD, replace(node.roster, lost=(2,))) if how == "lost" else (4, m.Cancel(1))
    assert node.hear(*news) == [(6, m.Want(7, ("abc",)))]


def test_cache_drops_what_was_used_longest_ago():
    cache = SectionCache(8)
    for name in "ab":
        cache.put(name, bytes(4))
    cache.get("a")
    cache.put("c", bytes(4))
    cache.put("huge", bytes(9))

    assert [name for name in ("a", "b", "c", "huge") if cache.get(name)] == ["a", "c"]
