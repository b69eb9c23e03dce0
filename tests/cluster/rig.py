"""A cluster of real processes whose nodes a test can kill, pause and add."""

import signal
from dataclasses import asdict
from pathlib import Path

import demac
from demac import clusters
from demac_cluster.communicators.zeromq import Keys, ZeroMq
from demac_cluster.head.machine import ClusterMachine
from demac_cluster.launch.local import LocalFleet
from demac_cluster.launch.settings import Settings
from demac_host.machine import Description
from demac_runtime.targets import parse_target

ONE_WORKER = "cpu:workers=1"


def children_of(pid):
    return [
        int(child)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for child in path.read_text().split()
    ]


def state_of(pid):
    """`R` for running, `S` for sleeping and so on, or None for a process that has ended."""
    try:
        states = [
            path.read_text().rpartition(") ")[2][0] for path in Path(f"/proc/{pid}/task").glob("*/stat")
        ]
    except OSError:
        return None
    return "R" if "R" in states else next((state for state in states if state != "Z"), None)


class OneNode(LocalFleet):
    def __init__(self, name, machines, keys):
        super().__init__(0, "", keys, clusters.OPENER)
        self._settings = [Settings(name, machines, asdict(keys), clusters.OPENER)]
        self.revive()


class Rig:
    """Each node has a fleet to itself, so none is started again behind the test's back."""

    def __init__(self, *nodes):
        """A node is a target, or a list of them."""
        self.keys, self._fleets, programs = Keys.new(), [], {}
        for node in nodes:
            self.add(node)
        first = parse_target(nodes[0] if isinstance(nodes[0], str) else nodes[0][0])
        head = ClusterMachine(
            Description("a test's cluster", demac.machine.architecture_of(first), len(nodes), 0),
            ZeroMq(self.keys),
            self,
            lambda image, *kind: programs[image.digest][1].image(*kind),
            traced=False,
        )
        self.machine = demac.Machine(head, programs)

    def add(self, node=ONE_WORKER):
        machines = [node] if isinstance(node, str) else node
        clusters.build_simulators([machines])
        self._fleets.append(OneNode(f"node{len(self._fleets)}", machines, self.keys))

    def process(self, node):
        return next(iter(self._fleets[node]._processes.values()))

    def kill(self, node):
        self.process(node).kill()

    def pause(self, node):
        self.process(node).send_signal(signal.SIGSTOP)

    def resume(self, node):
        self.process(node).send_signal(signal.SIGCONT)

    def nodes(self):
        return [node for fleet in list(self._fleets) for node in fleet.nodes()]

    def revive(self):
        pass

    def close(self):
        for fleet in self._fleets:
            fleet.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.machine.close()
