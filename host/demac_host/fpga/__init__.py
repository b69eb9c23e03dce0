"""The driver of the FPGA machine, which is the same over every bridge."""
