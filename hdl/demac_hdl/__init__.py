"""The FPGA machine, in Amaranth."""
