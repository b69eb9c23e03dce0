# The project and its block design. processor.tcl has what depends on the family.

proc make_project {} {
    if {[llength [get_parts -quiet $::demac(part)]] == 0} {
        error "this Vivado does not have the part $::demac(part). Add its family with Vivado's installer"
    }
    create_project machine project -part $::demac(part)
    if {$::demac(board_part) ne ""} {
        set boards [get_board_parts -quiet -latest_file_version $::demac(board_part):*]
        if {[llength $boards] == 0} {
            error "this Vivado does not have the board $::demac(board_part). Install it from Vivado's store"
        }
        set_property BOARD_PART [lindex $boards 0] [current_project]
    }
    add_files -norecurse $::demac(sources)
    update_compile_order -fileset sources_1
}

proc join_pins {driver loads} {
    foreach load $loads {
        connect_bd_net [get_bd_pins $driver] [get_bd_pins $load]
    }
}

# It converts protocols and widths between one master and its slaves.
proc add_interconnect {name master slaves clock} {
    create_bd_cell -type ip -vlnv xilinx.com:ip:axi_interconnect:2.1 $name
    set_property -dict [list CONFIG.NUM_SI 1 CONFIG.NUM_MI [llength $slaves]] [get_bd_cells $name]
    connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $name/S00_AXI]
    set prefixes {"" S00_}
    for {set index 0} {$index < [llength $slaves]} {incr index} {
        set prefix [format M%02d_ $index]
        connect_bd_intf_net [get_bd_intf_pins $name/${prefix}AXI] [get_bd_intf_pins [lindex $slaves $index]]
        lappend prefixes $prefix
    }
    foreach prefix $prefixes {
        join_pins $clock $name/${prefix}ACLK
        join_pins reset/peripheral_aresetn $name/${prefix}ARESETN
    }
}

proc make_system {} {
    create_bd_design system
    array set ps [add_processor]
    create_bd_cell -type module -reference $::demac(module) machine
    create_bd_cell -type ip -vlnv xilinx.com:ip:proc_sys_reset:5.0 reset
    create_bd_cell -type ip -vlnv xilinx.com:ip:axi_intc:4.1 interrupts

    join_pins $ps(clock) [concat $ps(clocked) reset/slowest_sync_clk machine/aclk interrupts/s_axi_aclk]
    join_pins $ps(reset) reset/ext_reset_in
    join_pins reset/peripheral_aresetn {machine/aresetn interrupts/s_axi_aresetn}
    add_interconnect control $ps(master) {machine/s_axi interrupts/s_axi} $ps(clock)
    add_interconnect memory machine/m_axi $ps(slave) $ps(clock)

    # PYNQ's `Interrupt` looks for a controller on the processor's first line.
    join_pins machine/irq interrupts/intr
    join_pins interrupts/irq $ps(interrupt)

    set space [get_bd_addr_spaces ps/Data]
    assign_bd_address -offset $ps(base) -range $::demac(register_bytes) -target_address_space $space \
        [get_bd_addr_segs machine/s_axi/reg0]
    assign_bd_address -offset [format 0x%X [expr {$ps(base) + 0x10000}]] -range 0x10000 \
        -target_address_space $space [get_bd_addr_segs interrupts/S_AXI/Reg]
    foreach segment $ps(memory) {
        assign_bd_address -target_address_space [get_bd_addr_spaces machine/m_axi] [get_bd_addr_segs $segment]
    }

    validate_bd_design
    save_bd_design
    # It is synthesised with the rest, in this process, so that any error stops the script.
    set_property synth_checkpoint_mode None [get_files system.bd]
    generate_target all [get_files system.bd]
    add_files -norecurse [list [make_wrapper -top -files [get_files system.bd]]]
    set_property top system_wrapper [current_fileset]
    update_compile_order -fileset sources_1
}

# The .hwh file's text. PYNQ sets PL clock 0 from it, but leaves the PLLs as the board booted, and Vivado
# chose its divisors for its own model of them. So they are replaced by those for the board's PLL.
proc handoff {} {
    # Vivado has used both folders.
    set found [glob -nocomplain project/machine.{gen,srcs}/sources_1/bd/system/hw_handoff/system.hwh]
    if {[llength $found] != 1} {
        error "Vivado did not write one system.hwh"
    }
    set text [read_file [lindex $found 0]]
    foreach name [clock_parameters] value [concat $::demac(divisors) $::demac(clock_mhz)] {
        set pattern [format {(<PARAMETER NAME="%s" VALUE=")[^"]*} $name]
        if {[regsub -all $pattern $text "\\1$value" text] != 1} {
            error "system.hwh does not have one parameter $name"
        }
    }
    return $text
}
