# Projects, files and properties. An object is its kind and name, such as `cell:ps`.

namespace eval vivado {
    variable files {}
    variable top ""
    variable board ""
    variable parts {xc7z020clg400-1 zynq7 xc7z010clg400-1 zynq7 xck26-sfvc784-2LV-c zynqmp}
}

proc vivado::named {kind object} {
    need {[llength $object] == 1 && [string match $kind:* $object]} "`$object` is not one $kind"
    return [string range $object [string length $kind:] end]
}

proc vivado::version {option} {
    need {$option eq "-short"} "unknown option $option"
    return 2024.1
}

proc vivado::get_parts {args} {
    lassign [options $args {} quiet 1] name
    expr {[dict exists $vivado::parts $name] && $vivado::fate ne "bare" ? $name : ""}
}

proc vivado::get_board_parts {args} {
    lassign [options $args {} {quiet latest_file_version} 1] pattern
    set boards {xilinx.com:kv260_som:part0:1.4 tul.com.tw:pynq-z2:part0:1.0}
    lsearch -all -inline -glob $boards $pattern
}

proc vivado::create_project {args} {
    lassign [options $args part {} 2] name folder
    need {![file exists $folder]} "the project exists"
    step create_project ""
    variable project [file normalize $folder/$name]
    variable family [dict get $vivado::parts $part]
    variable project_part $part
    put $project.xpr project
    note project $part $project
}

proc vivado::close_project {} { step close_project create_project }
proc vivado::current_project {} { return project:current }
proc vivado::current_fileset {} { return fileset:sources_1 }

proc vivado::add_files {args} {
    step add_files create_project
    foreach path [lindex [options $args {} norecurse 1] 0] {
        need {[file isfile $path]} "no file $path"
        lappend vivado::files [file normalize $path]
    }
}

proc vivado::update_compile_order {args} {
    options $args fileset {} 0
    need {$fileset eq "sources_1"} "no fileset $fileset"
    step update_compile_order add_files
}

proc vivado::get_files {name} {
    need {$name eq "$vivado::design.bd"} "no file $name"
    return file:$name
}

# The text of a module's header, from the project's Verilog.
proc vivado::header {module} {
    foreach path $vivado::files {
        set text [get $path]
        if {[set start [string first "module $module (" $text]] >= 0} {
            return [string range $text $start [string first ");" $text $start]]
        }
    }
    error "stand-in: no module $module"
}

proc vivado::set_property {args} {
    if {[lindex $args 0] eq "-dict"} {
        need {[llength $args] == 3} "set_property $args"
        lassign $args - pairs object
    } else {
        lassign [options $args {} {} 3] name value object
        set pairs [list $name $value]
    }
    need {[llength $pairs] && [llength $pairs] % 2 == 0} "`$pairs` are not pairs"
    foreach {name value} $pairs {
        switch -glob -- "$object $name" {
            "cell:* CONFIG.*" { configure [named cell $object] [string range $name 7 end] $value }
            "project:current BOARD_PART" { variable board $value }
            "fileset:sources_1 top" { variable top $value }
            "file:*.bd synth_checkpoint_mode" { step checkpoints_$value create_bd_design }
            "design:current BITSTREAM.CONFIG.USERID" { variable user_id $value }
            default { error "stand-in: $object has no property $name" }
        }
        note property $object $name $value
    }
}

proc vivado::get_property {name object} {
    switch -glob -- "$object $name" {
        "clock:* PERIOD" { dict get $vivado::clocks [named clock $object] }
        "path:* SLACK" { slack [named path $object] }
        default { error "stand-in: $object has no property $name" }
    }
}
