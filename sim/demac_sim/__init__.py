"""The FPGA machine in Verilator, as a bridge for the host driver."""
