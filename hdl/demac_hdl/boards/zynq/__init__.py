"""The Vivado flow for Zynq boards."""
