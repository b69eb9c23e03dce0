"""What the FPGA machine's RTL, firmware and driver agree on."""
