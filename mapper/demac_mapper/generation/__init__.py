"""Writing a mapped program: its kernels as codelet C or OpenCL, and the host's calls of them."""
