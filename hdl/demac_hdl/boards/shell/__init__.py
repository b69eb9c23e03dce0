"""What stands between the machine and the pins of a board that has no processor: a UART, and SDRAM."""
