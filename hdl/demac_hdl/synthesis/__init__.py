"""What a design costs on an FPGA, and how fast it can be clocked, from open tools."""
