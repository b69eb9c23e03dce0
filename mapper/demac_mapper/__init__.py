"""The mapper: meta-programs that turn plain C and C++ into codelet programs."""
