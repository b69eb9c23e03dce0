"""The open flow for Lattice ECP5 boards, with a UART to the host and SDRAM as global memory."""
