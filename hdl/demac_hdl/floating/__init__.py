"""IEEE 754 single precision: the core's unit, and pipelined operators made of the same stages."""
