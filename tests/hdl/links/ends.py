"""Writing and reading packets. Each acts as its clock falls, and sleeps while it waits."""

from cocotb.triggers import FallingEdge, ValueChange


async def write(ports, path, clock, packet):
    falls = FallingEdge(clock)
    await falls
    while not ports[f"{path}.room"]:
        await ValueChange(ports.handle(f"{path}.room"))
        await falls
    for place, word in enumerate(packet, 1):
        ports[f"{path}.word"], ports[f"{path}.write"], ports[f"{path}.commit"] = word, 1, place == len(packet)
        await falls
    ports[f"{path}.write"] = ports[f"{path}.commit"] = 0


async def read(ports, path, clock):
    falls, packet = FallingEdge(clock), []
    await falls
    while not ports[f"{path}.has"]:
        await ValueChange(ports.handle(f"{path}.has"))
        await falls
    for index in range(ports[f"{path}.length"]):
        ports[f"{path}.index"] = index
        await falls
        packet.append(ports[f"{path}.word"])
    ports[f"{path}.release"] = 1
    await falls
    ports[f"{path}.release"] = 0
    return packet
