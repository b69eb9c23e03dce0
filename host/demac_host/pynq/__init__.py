"""The `pynq` target: the FPGA machine in the programmable logic (PL) of the Zynq that this runs on."""
