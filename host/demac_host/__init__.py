"""Machines as the host sees them: the interface, the CPU machine and the FPGA driver."""
