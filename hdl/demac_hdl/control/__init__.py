"""What the host sees: the AXI4-Lite registers, and the control unit behind them."""
