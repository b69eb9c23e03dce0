"""From a function of LLVM IR to a kernel."""
