"""The compute unit: a four-stage RV32IM pipeline whose scheduling operations are instructions."""
