# Block designs. Pins and properties are spelt as in the scripts that Vivado wrote for PYNQ's overlays.

namespace eval vivado {
    variable kinds {} config {} drivers {} links {} ranges {}
    variable properties {
        axi_interconnect {NUM_[SM]I}
        processing_system7 {PCW_(
            USE_([MS]_AXI_GP[01]|S_AXI_HP[0-3]|S_AXI_ACP|FABRIC_INTERRUPT) | EN_(CLK|RST)[0-3]_PORT
            | S_AXI_HP[0-3]_DATA_WIDTH | FCLK[0-3]_PERIPHERAL_CLKSRC | (CRYSTAL|FPGA[0-3])_PERIPHERAL_FREQMHZ
            | IRQ_F2P_INTR | UIPARAM_DDR_(PARTNO|BUS_WIDTH|DEVICE_CAPACITY|DRAM_WIDTH))}
        zynq_ultra_ps_e {PSU__(
            USE__(M_AXI_GP[0-2]|S_AXI_GP[0-6]|IRQ[01]|FABRIC__RST) | FPGA_PL[0-3]_ENABLE
            | (MAXIGP[0-2]|SAXIGP[0-6])__DATA_WIDTH | CRL_APB__PL[0-3]_REF_CTRL__(SRCSEL|FREQMHZ))}
    }
    variable catalogue {
        xilinx.com:ip:axi_interconnect:2.1 xilinx.com:ip:proc_sys_reset:5.0 xilinx.com:ip:axi_intc:4.1
        xilinx.com:ip:processing_system7:5.5 xilinx.com:ip:zynq_ultra_ps_e:3.5
    }
}

proc vivado::create_bd_design {name} {
    step create_bd_design create_project
    variable design $name
}

proc vivado::create_bd_cell {args} {
    lassign [options $args {type vlnv reference} {} 1] name
    need {"create_bd_design" in $vivado::done && ![dict exists $vivado::kinds $name]} "cannot make $name"
    if {$type eq "module"} {
        need {"update_compile_order" in $vivado::done} "the sources have not been read"
        variable module [header $reference]
        set found xilinx.com:module_ref:$reference:1.0
    } else {
        set found [lsearch -inline -regexp $vivado::catalogue "^$vlnv\(:|$)"]
        need {$type eq "ip" && $found ne ""} "no IP $vlnv"
        set foreign [dict get {zynq7 *zynq_ultra* zynqmp *system7*} $vivado::family]
        need {![string match $foreign $found]} "$vlnv is not for this part"
    }
    dict set vivado::kinds $name $found
    note cell $name $found
    switch [kind $name] {
        processing_system7 { turn_on $name PCW_USE_M_AXI_GP0 PCW_EN_CLK0_PORT PCW_EN_RST0_PORT }
        zynq_ultra_ps_e { turn_on $name PSU__USE__M_AXI_GP2 PSU__FPGA_PL0_ENABLE PSU__USE__FABRIC__RST }
        axi_interconnect { dict set vivado::config $name {NUM_SI 1 NUM_MI 2} }
    }
    return cell:$name
}

proc vivado::kind {cell} {
    need {[dict exists $vivado::kinds $cell]} "no cell $cell"
    lassign [split [dict get $vivado::kinds $cell] :] - library name
    expr {$library eq "module_ref" ? "module" : $name}
}

proc vivado::configure {cell name value} {
    set known [expr {[dict exists $vivado::properties [kind $cell]]
        && [regexp "(?x)^([dict get $vivado::properties [kind $cell]])$" $name]}]
    need {$known} "$cell has no property $name"
    dict set vivado::config $cell $name $value
}

proc vivado::turn_on {cell args} {
    foreach name $args { configure $cell $name 1 }
}

proc vivado::apply_bd_automation {args} {
    set cell [named cell [lindex [options $args {rule config} {} 1] 0]]
    need {$rule eq "xilinx.com:bd_rule:[kind $cell]"} "no rule $rule"
    dict for {name value} $config {
        need {$name in {make_external apply_board_preset}} "no automation $name"
        note automation $name $value
    }
    if {[dict exists $config apply_board_preset]} {
        need {$vivado::board ne ""} "a preset needs a board"
        if {$vivado::family eq "zynqmp"} {
            turn_on $cell PSU__USE__M_AXI_GP0 PSU__USE__M_AXI_GP1 PSU__FPGA_PL1_ENABLE
            variable has_high_memory 1
        }
    }
}

# What a cell has as it is configured now: {name role ...}.
proc vivado::members {cell} {
    switch [kind $cell] {
        proc_sys_reset { return {slowest_sync_clk in ext_reset_in in peripheral_aresetn out} }
        axi_intc { return {s_axi_aclk in s_axi_aresetn in intr in irq out s_axi slave S_AXI/Reg segment} }
        module { return [module_members] }
        axi_interconnect {
            set found {ACLK in ARESETN in}
            foreach {side role} {S slave M master} {
                for {set n 0} {$n < [dict get $vivado::config $cell NUM_${side}I]} {incr n} {
                    lappend found ${side}0${n}_AXI $role ${side}0${n}_ACLK in ${side}0${n}_ARESETN in
                }
            }
            return $found
        }
    }
    set found {Data space}
    dict for {name value} [dict get $vivado::config $cell] {
        if {$value eq "1"} { lappend found {*}[processor_members $name] }
    }
    return $found
}

proc vivado::processor_members {setting} {
    set n [lindex [regexp -inline {\d} $setting] 0]
    switch -glob $setting {
        PCW_USE_M_AXI_GP? { list M_AXI_GP$n master M_AXI_GP${n}_ACLK in }
        PCW_USE_S_AXI_HP? { list S_AXI_HP$n slave S_AXI_HP${n}_ACLK in S_AXI_HP$n/HP${n}_DDR_LOWOCM segment }
        PCW_EN_CLK?_PORT { list FCLK_CLK$n out }
        PCW_EN_RST?_PORT { list FCLK_RESET${n}_N out }
        PCW_IRQ_F2P_INTR { expr {[dict get $vivado::config ps PCW_USE_FABRIC_INTERRUPT] ? "IRQ_F2P in" : ""} }
        PSU__USE__M_AXI_GP2 { list M_AXI_HPM0_LPD master maxihpm0_lpd_aclk in }
        PSU__USE__M_AXI_GP? { list M_AXI_HPM${n}_FPD master maxihpm${n}_fpd_aclk in }
        PSU__USE__S_AXI_GP[2345] {
            set hp [expr {$n - 2}]
            set found [list S_AXI_HP${hp}_FPD slave saxihp${hp}_fpd_aclk in SAXIGP$n/HP${hp}_DDR_LOW segment]
            if {[info exists vivado::has_high_memory]} { lappend found SAXIGP$n/HP${hp}_DDR_HIGH segment }
            return $found
        }
        *USE_*S_AXI_* { list other_slave slave }
        PSU__FPGA_PL?_ENABLE { list pl_clk$n out }
        PSU__USE__FABRIC__RST { list pl_resetn0 out }
        PSU__USE__IRQ? { list pl_ps_irq$n in }
    }
}

# Those of the referenced module come from its Verilog.
proc vivado::module_members {} {
    set found {}
    set port {INFO = "xilinx.com:(\w+):\S+ (\w+) (\w+)" \*\)\n}
    append port {(?:  \(\*.*\n)?  (in|out)put wire (?:\S+ )?(\w+)}
    foreach {- library bus signal direction name} [regexp -all -inline -line $port $vivado::module] {
        if {$library eq "signal"} {
            lappend found $name $direction
        } elseif {$signal eq "AWVALID" && $direction eq "in"} {
            lappend found $bus slave $bus/reg0 segment
        } elseif {$signal eq "AWVALID"} {
            lappend found $bus master $bus space
        }
    }
    return $found
}

proc vivado::look_up {roles arguments} {
    lassign [options $arguments {} quiet 1] path
    regexp {^([^/]*)/(.*)$} $path - cell wanted
    foreach {name role} [members $cell] {
        if {$name eq $wanted && $role in $roles} { return $role:$path }
    }
    need {$quiet} "no [join $roles { or }] $path"
}

proc vivado::get_bd_cells {name} { kind $name; return cell:$name }
proc vivado::get_bd_pins {args} { look_up {in out} $args }
proc vivado::get_bd_intf_pins {args} { look_up {master slave} $args }
proc vivado::get_bd_addr_segs {args} { look_up segment $args }
proc vivado::get_bd_addr_spaces {args} { look_up space $args }

proc vivado::connect_bd_net {driver load} {
    set load [named in $load]
    need {![dict exists $vivado::drivers $load]} "$load has two drivers"
    dict set vivado::drivers $load [named out $driver]
    note net [named out $driver] $load
}

proc vivado::connect_bd_intf_net {master slave} {
    set ends [list [named master $master] [named slave $slave]]
    foreach end $ends { need {$end ni $vivado::links} "$end is connected already" }
    lappend vivado::links {*}$ends
    note bus {*}$ends
}

proc vivado::assign_bd_address {args} {
    set segment [named segment [lindex [options $args {offset range target_address_space} {} 1] 0]]
    need {$offset eq "" || $offset % $range == 0} "$offset is not aligned"
    dict set vivado::ranges $segment [list $offset $range]
    note address [named space $target_address_space] $segment $offset $range
}

proc vivado::validate_bd_design {} {
    set connected [concat [dict keys $vivado::drivers] $vivado::links [dict keys $vivado::ranges]]
    foreach cell [dict keys $vivado::kinds] {
        foreach {name role} [members $cell] {
            need {$role in {out space} || "$cell/$name" in $connected} "$cell/$name is left open"
        }
    }
    step validate_bd_design create_bd_design
}

proc vivado::save_bd_design {} { step save_bd_design validate_bd_design }

proc vivado::make_wrapper {args} {
    options $args files top 0
    named file $files
    step make_wrapper save_bd_design
    set path $vivado::project.gen/sources_1/bd/$vivado::design/hdl/${vivado::design}_wrapper.v
    put $path "module ${vivado::design}_wrapper ();\nendmodule\n"
    return $path
}

# The divisors are for a PLL that no board here has.
proc vivado::generate_target {target file} {
    named file $file
    step generate_target save_bd_design
    set text "\xef\xbb\xbf<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<EDKSYSTEM><MODULE INSTANCE=\"ps\">\n"
    foreach n {0 1} {
        set names [dict get {
            zynq7 {PCW_FCLK#_PERIPHERAL_DIVISOR0 PCW_FCLK#_PERIPHERAL_DIVISOR1
                PCW_ACT_FPGA#_PERIPHERAL_FREQMHZ}
            zynqmp {@DIVISOR0 @DIVISOR1 @ACT_FREQMHZ}
        } $vivado::family]
        foreach name [string map [list # $n @ PSU__CRL_APB__PL${n}_REF_CTRL__] $names] value {8 4 46.875} {
            append text "<PARAMETER NAME=\"$name\" VALUE=\"$value\"/>\n"
        }
    }
    dict for {segment place} $vivado::ranges {
        append text "<MEMRANGE BASEVALUE=\"[lindex $place 0]\" INSTANCE=\"[lindex [split $segment /] 0]\"/>\n"
    }
    set name $vivado::design
    put $vivado::project.gen/sources_1/bd/$name/hw_handoff/$name.hwh "$text</MODULE></EDKSYSTEM>\n"
}
