"""Opening the targets `cluster` and `mpi`, and a board that is another computer."""

from __future__ import annotations

from pathlib import Path

from demac_cluster.communicators import Communicator
from demac_cluster.head.commission import Compiler
from demac_cluster.head.machine import ClusterMachine, Fleet
from demac_host.machine import Description
from demac_runtime.image import Architecture
from demac_runtime.targets import ClusterTarget, CpuTarget, MpiTarget, PynqTarget, SimTarget, parse_target
from demac_toolchain.progress import step

from .machine import architecture_of, open_target

OPENER = "demac.machine:open_target"
"""How a node opens a machine that the cluster's own floor cannot."""


def join_ranks() -> None:
    """Returns on rank 0 alone."""
    from demac_cluster.launch import ranks

    ranks.join(open_target)


def machines_of(target: ClusterTarget | MpiTarget) -> list[list[str]]:
    """Each node's targets. Under MPI only the first node's."""
    if isinstance(target, ClusterTarget) and target.file is not None:
        from demac_cluster.launch import description

        return [list(node.machines) for node in description.read(Path(target.file))]
    if isinstance(target, ClusterTarget):
        return [[target.each_node]] * (target.nodes or 1)
    return [[target.each or "cpu"]]


def build_simulators(machines: list[list[str]]) -> None:
    """Here the user sees the progress, and the nodes then find them in the cache."""
    for target in map(parse_target, {text for node in machines for text in node}):
        if isinstance(target, SimTarget):
            from demac_sim import machine, model

            model.library(machine.config_of(target))
        elif isinstance(target, CpuTarget) and target.emulate:
            from demac_toolchain import qemu

            qemu.command(architecture_of(target))


def open_remote_board(target: PynqTarget, compiler: Compiler) -> ClusterMachine:
    from demac_cluster.communicators.zeromq import Keys, ZeroMq
    from demac_cluster.launch.board import BoardFleet

    keys = Keys.new()
    with step(f"Starting the node on {target.host}"):
        fleet = BoardFleet(target, keys)
    fpga = fleet.equipment
    description = Description(
        str(target),
        Architecture(fpga.architecture),
        fpga.cores,
        target.memory,
        fpga.build_id,
        "",
        fpga.provision,
    )
    return ClusterMachine(description, ZeroMq(keys), fleet, compiler, traced=False)


def open_cluster(target: ClusterTarget | MpiTarget, compiler: Compiler) -> ClusterMachine:
    fleet: Fleet
    communicator: Communicator
    if isinstance(target, MpiTarget):
        from demac_cluster.launch import ranks

        each = target.each or "cpu"
        fleet = rank_fleet = ranks.RankFleet(each, open_target)
        machines, communicator = [[rank_fleet.own_target]] * len(fleet.nodes()), rank_fleet.communicator
    else:
        from demac_cluster.communicators.zeromq import Keys, ZeroMq, allow_more_files
        from demac_cluster.launch import local, standing

        allow_more_files()
        machines = machines_of(target)
        if target.file is None:
            build_simulators(machines)
            keys = Keys.new()
            with step(f"Starting {len(machines)} nodes"):
                fleet = local.LocalFleet(len(machines), target.each_node, keys, OPENER)
        else:
            fleet = standing_fleet = standing.StandingFleet(Path(target.file))
            keys = standing_fleet.keys
        communicator = ZeroMq(keys)
    parts = [parse_target(text) for node in machines for text in node]
    cores = sum(getattr(part, "workers", 0) + getattr(part, "cores", 0) for part in parts)
    memory = sum(getattr(part, "memory", 0) for part in parts)
    description = Description(str(target), architecture_of(target), cores, memory, watch=target.watch)
    return ClusterMachine(description, communicator, fleet, compiler, traced=target.trace == "on")
