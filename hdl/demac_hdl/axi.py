"""AXI signatures, with the members named as the specification names them."""

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.registers import ADDRESS_BITS


def _channel(name: str, flow: wiring.Flow, **fields: int) -> dict[str, wiring.Member]:
    members = {name + field: flow(width) for field, width in {"valid": 1, **fields}.items()}
    return {**members, f"{name}ready": flow.flip()(1)}


_ADDRESS = {"id": 1, "addr": 64, "len": 8, "size": 3, "burst": 2, "lock": 1, "cache": 4, "prot": 3}

AXI = wiring.Signature(
    {
        **_channel("aw", Out, **_ADDRESS),
        **_channel("w", Out, data=64, strb=8, last=1),
        **_channel("b", In, id=1, resp=2),
        **_channel("ar", Out, **_ADDRESS),
        **_channel("r", In, id=1, data=64, resp=2, last=1),
    }
)
"""A 64-bit AXI4 master. It uses one ID and bursts of at most eight beats, so an AXI3 port takes it too."""

AXI_LITE = wiring.Signature(
    {
        **_channel("aw", Out, addr=ADDRESS_BITS, prot=3),
        **_channel("w", Out, data=32, strb=4),
        **_channel("b", In, resp=2),
        **_channel("ar", Out, addr=ADDRESS_BITS, prot=3),
        **_channel("r", In, data=32, resp=2),
    }
)
"""An AXI4-Lite master."""
