"""LLVM IR: making it with clang, and reading it."""
