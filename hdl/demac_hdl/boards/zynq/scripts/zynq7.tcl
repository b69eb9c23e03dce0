# The processing system of a Zynq-7000.

# Makes the cell `ps`, and gives the names of what the rest of the design connects to.
proc add_processor {} {
    set ps [create_bd_cell -type ip -vlnv xilinx.com:ip:processing_system7 ps]
    set automation {make_external "FIXED_IO, DDR"}
    if {$::demac(board_part) ne ""} {
        lappend automation apply_board_preset 1
    }
    apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 -config $automation $ps
    if {[llength $::demac(processor)]} {
        set_property -dict $::demac(processor) $ps
    }

    set gp GP$::demac(control_port)
    set hp HP$::demac(memory_port)
    # A preset may have turned on ports that nothing here would clock.
    foreach port {M_AXI_GP0 M_AXI_GP1 S_AXI_GP0 S_AXI_GP1 S_AXI_ACP S_AXI_HP0 S_AXI_HP1 S_AXI_HP2 S_AXI_HP3} {
        lappend settings CONFIG.PCW_USE_$port [expr {$port in [list M_AXI_$gp S_AXI_$hp]}]
    }
    foreach index {0 1 2 3} {
        lappend settings CONFIG.PCW_EN_CLK${index}_PORT [expr {$index == 0}]
    }
    lappend settings \
        CONFIG.PCW_S_AXI_${hp}_DATA_WIDTH 64 \
        CONFIG.PCW_EN_RST0_PORT 1 \
        CONFIG.PCW_FCLK0_PERIPHERAL_CLKSRC {IO PLL} \
        CONFIG.PCW_FPGA0_PERIPHERAL_FREQMHZ $::demac(clock_mhz) \
        CONFIG.PCW_USE_FABRIC_INTERRUPT 1 \
        CONFIG.PCW_IRQ_F2P_INTR 1
    set_property -dict $settings $ps

    return [list \
        clock ps/FCLK_CLK0 \
        clocked [list ps/M_AXI_${gp}_ACLK ps/S_AXI_${hp}_ACLK] \
        reset ps/FCLK_RESET0_N \
        interrupt ps/IRQ_F2P \
        master ps/M_AXI_$gp \
        base [lindex {0x40000000 0x80000000} $::demac(control_port)] \
        slave ps/S_AXI_$hp \
        memory ps/S_AXI_$hp/${hp}_DDR_LOWOCM]
}

# PL clock 0's two divisors and its frequency, in a .hwh file.
proc clock_parameters {} {
    return {PCW_FCLK0_PERIPHERAL_DIVISOR0 PCW_FCLK0_PERIPHERAL_DIVISOR1 PCW_ACT_FPGA0_PERIPHERAL_FREQMHZ}
}
