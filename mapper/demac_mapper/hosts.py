"""The host that a simulated machine is taken to sit beside: a PYNQ-Z2's Cortex-A9. All of it is a model."""

HERTZ = 650e6

CALL_SECONDS = 5e-6
"""To write a call's arguments over the general-purpose port, and to see that it is done."""

BYTES_A_SECOND = 400e6
"""Of a copy between the program's memory and the FPGA's buffers, with the upkeep of the caches."""


def transfer_seconds(bytes_in: int, bytes_out: int) -> float:
    return (bytes_in + bytes_out) / BYTES_A_SECOND
