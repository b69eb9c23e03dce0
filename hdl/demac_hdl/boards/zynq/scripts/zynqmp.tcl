# The processing system of a Zynq UltraScale+.

# Makes the cell `ps`, and gives the names of what the rest of the design connects to.
proc add_processor {} {
    set ps [create_bd_cell -type ip -vlnv xilinx.com:ip:zynq_ultra_ps_e ps]
    if {$::demac(board_part) ne ""} {
        apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset 1} $ps
    }
    if {[llength $::demac(processor)]} {
        set_property -dict $::demac(processor) $ps
    }

    # The settings number all slave ports in one series, in which HP0 is the third.
    set hpm $::demac(control_port)
    set hp $::demac(memory_port)
    set gp [expr {$hp + 2}]
    # A preset may have turned on ports that nothing here would clock.
    foreach index {0 1 2} {
        lappend settings CONFIG.PSU__USE__M_AXI_GP$index [expr {$index == $hpm}]
    }
    foreach index {0 1 2 3 4 5 6} {
        lappend settings CONFIG.PSU__USE__S_AXI_GP$index [expr {$index == $gp}]
    }
    foreach index {0 1 2 3} {
        lappend settings CONFIG.PSU__FPGA_PL${index}_ENABLE [expr {$index == 0}]
    }
    # The ports keep the width that they have after a reset, so a loader need not change it.
    lappend settings \
        CONFIG.PSU__MAXIGP${hpm}__DATA_WIDTH 128 \
        CONFIG.PSU__SAXIGP${gp}__DATA_WIDTH 128 \
        CONFIG.PSU__USE__FABRIC__RST 1 \
        CONFIG.PSU__CRL_APB__PL0_REF_CTRL__SRCSEL IOPLL \
        CONFIG.PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ $::demac(clock_mhz) \
        CONFIG.PSU__USE__IRQ0 1
    set_property -dict $settings $ps

    # What a board has beyond 2 GB lies above 32 bits.
    set memory [list ps/SAXIGP$gp/HP${hp}_DDR_LOW]
    if {[llength [get_bd_addr_segs -quiet ps/SAXIGP$gp/HP${hp}_DDR_HIGH]]} {
        lappend memory ps/SAXIGP$gp/HP${hp}_DDR_HIGH
    }
    return [list \
        clock ps/pl_clk0 \
        clocked [list ps/maxihpm${hpm}_fpd_aclk ps/saxihp${hp}_fpd_aclk] \
        reset ps/pl_resetn0 \
        interrupt ps/pl_ps_irq0 \
        master ps/M_AXI_HPM${hpm}_FPD \
        base [lindex {0xA0000000 0xB0000000} $hpm] \
        slave ps/S_AXI_HP${hp}_FPD \
        memory $memory]
}

# PL clock 0's two divisors and its frequency, in a .hwh file.
proc clock_parameters {} {
    set prefix PSU__CRL_APB__PL0_REF_CTRL__
    return [list ${prefix}DIVISOR0 ${prefix}DIVISOR1 ${prefix}ACT_FREQMHZ]
}
