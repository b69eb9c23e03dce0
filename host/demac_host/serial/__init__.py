"""A board at the end of a serial line, as a bridge for the FPGA driver."""
