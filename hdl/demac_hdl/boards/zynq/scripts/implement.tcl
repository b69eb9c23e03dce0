# From the project to a routed design that meets timing.

proc write_report {command name} {
    $command -file $name
    file copy -force $name [file join $::bundle reports]
}

proc worst_slack {check} {
    set paths [get_timing_paths $check -max_paths 1]
    if {[llength $paths] == 0 || ![string is double -strict [get_property SLACK $paths]]} {
        error "Vivado timed no path, so the design has no clock"
    }
    return [get_property SLACK $paths]
}

# A constraint that matches nothing is only a warning to Vivado.
proc constrain {} {
    read_xdc machine.xdc
    set clocks [get_clocks -quiet $::demac(clock_name)]
    if {[llength $clocks] != 1 || abs([get_property PERIOD $clocks] - $::demac(period_ns)) > 0.0015} {
        error "machine.xdc did not give $::demac(clock_name) its period of $::demac(period_ns) ns"
    }
}

proc check_timing_met {} {
    set slack [worst_slack -setup]
    if {$slack < 0} {
        set reached [format %.1f [expr {1000.0 / ($::demac(period_ns) - $slack)}]]
        error "timing is missed: the design reaches $reached MHz, and the clock is\
            [format %g $::demac(clock_mhz)] MHz. Use a lower `--clock` or fewer `--cores`"
    }
    # This covers hold times and pulse widths.
    if {[string first "All user specified timing constraints are met." [read_file timing.txt]] < 0} {
        error "timing is missed, though not for setup: see reports/timing.txt. Try fewer `--cores`"
    }
    return $slack
}

# Gives the worst setup slack, in nanoseconds.
proc implement {} {
    stage "Synthesising"
    synth_design -top system_wrapper -part $::demac(part)
    constrain
    opt_design
    # In case it does not fit.
    write_report report_utilization utilisation.txt
    stage "Placing"
    place_design
    phys_opt_design
    stage "Routing"
    route_design
    write_report report_utilization utilisation.txt
    write_report report_timing_summary timing.txt
    write_report report_drc drc.txt
    return [check_timing_met]
}
