# The machine uses no pins, and has one clock.

# Vivado's model of the PLLs need not be what the board boots with, so this replaces its own figure.
create_clock -name $name -period $period [get_pins -hierarchical -filter {NAME =~ */$pin}]

# The bitstream's header shows this, which ties the file to its bundle.
set_property BITSTREAM.CONFIG.USERID 0x$build_id [current_design]
