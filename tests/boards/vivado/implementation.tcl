# Synthesis to bitstream. The worst path takes 8 ns, or 25 ns if the fate is `setup`.

proc vivado::synth_design {args} {
    options $args {top part} {} 0
    header $top
    need {$top eq $vivado::top && $part eq $vivado::project_part} "not the project's top and part"
    need {"checkpoints_None" in $vivado::done} "the block design's cells would be black boxes"
    step synth_design generate_target
    variable user_id 0XFFFFFFFF
    variable source [dict get {
        zynq7 {clk_fpga_0 system_i/ps/inst/PS7_i/FCLKCLK[0]}
        zynqmp {clk_pl_0 system_i/ps/inst/PS8_i/PLCLK[0]}
    } $vivado::family]
    variable clocks [list [lindex $source 0] 21.333]
}

# A constraints file has only a few commands.
proc vivado::read_xdc {path} {
    step read_xdc synth_design
    set reader [interp create -safe]
    foreach command {create_clock get_pins set_property current_design} {
        interp alias $reader $command {} ::vivado::$command
    }
    if {$vivado::fate ne "unconstrained"} { $reader eval [get $path] }
}

proc vivado::current_design {} { return design:current }

proc vivado::get_clocks {args} {
    lassign [options $args {} quiet 1] name
    expr {[dict exists $vivado::clocks $name] ? "clock:$name" : ""}
}

proc vivado::get_pins {args} {
    options $args filter hierarchical 0
    set pin [lindex $vivado::source 1]
    need {$hierarchical && [regexp {^NAME =~ (\S+)$} $filter - pattern]} "unknown filter $filter"
    need {[string match [string map {[ \\[ ] \\]} $pattern] $pin]} "no pin $pattern"
    return pin:$pin
}

proc vivado::create_clock {args} {
    named pin [lindex [options $args {name period} {} 1] 0]
    dict set vivado::clocks $name $period
    note clock $name $period
}

proc vivado::opt_design {} { step opt_design synth_design }
proc vivado::phys_opt_design {} { step phys_opt_design place_design }
proc vivado::route_design {} { step route_design place_design }

proc vivado::place_design {} {
    step place_design opt_design
    switch $vivado::fate {
        full {
            puts {ERROR: [Place 30-640] Place Check : This design requires more RAMB36/FIFO cells}
            error {ERROR: [Common 17-69] Command failed: Placer could not place all instances}
        }
        crash {
            puts "Abnormal program termination (11)"
            exit 139
        }
        hang {
            note pid [pid]
            after 120000
        }
    }
}

proc vivado::slack {check} {
    if {$check eq "hold"} { return [expr {$vivado::fate eq "hold" ? -0.02 : 0.03}] }
    format %.3f [expr {[lindex $vivado::clocks 1] - ($vivado::fate eq "setup" ? 25 : 8)}]
}

proc vivado::get_timing_paths {args} {
    options $args max_paths {setup hold} 0
    step get_timing_paths route_design
    expr {$hold ? "path:hold" : "path:setup"}
}

proc vivado::report {arguments after text} {
    options $arguments file {} 0
    step report $after
    put $file $text
}

proc vivado::report_drc {args} { report $args route_design "Violations found: 0\n" }

proc vivado::report_timing_summary {args} {
    set is_met [expr {[slack setup] >= 0 && [slack hold] >= 0}]
    set verdicts {"Timing constraints are not met." "All user specified timing constraints are met."}
    report $args route_design [lindex $verdicts $is_met]
}

proc vivado::report_utilization {args} {
    set site [dict get {zynq7 Slice zynqmp CLB} $vivado::family]
    set luts [expr {"route_design" in $vivado::done ? 15321 : 16000}]
    set text "|          Site Type         |  Used | Fixed | Prohibited | Available | Util% |\n"
    foreach {row used} [list "$site LUTs" $luts "  LUT as Logic" 15000 "$site Registers" 9876 \
            "Block RAM Tile" 66.5 "  RAMB36/FIFO*" 60 DSPs 24] {
        append text [format "| %-26s | %5s |     0 |          0 |     53200 | 28.80 |\n" $row $used]
    }
    report $args synth_design $text
}

# As the real one does, it writes a bitstream whether or not timing is met.
proc vivado::write_bitstream {path} {
    step write_bitstream route_design
    set data [binary format H* 00090ff00ff00ff00ff0000001]
    set design "$vivado::top;UserID=[string toupper $vivado::user_id];Version=2024.1"
    foreach letter {a b c d} text [list $design $vivado::project_part 2024/06/01 12:00:00] {
        append data [binary format aSa*x $letter [expr {[string length $text] + 1}] $text]
    }
    put $path $data[binary format aIH*x60 e 64 aa995566]
}
