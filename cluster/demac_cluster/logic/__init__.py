"""The cluster's state machines. Events go in and instructions come out; nothing here does I/O."""
