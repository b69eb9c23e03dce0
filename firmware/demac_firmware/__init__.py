"""C for the cores of the FPGA machine: start-up, the linker script and the C library."""
