# A stand-in for `vivado -mode batch`. It knows only what demac's scripts should use, and fails on the rest.
#
# VIVADO_RECORD names a file that gets a line of tab-separated words for each thing that is done.
# VIVADO_FATE is met, setup, hold, full, unconstrained, crash, hang or bare.

namespace eval vivado {
    variable fate $::env(VIVADO_FATE)
    variable done {}
}
foreach part {project design implementation} {
    source [file join [file dirname [info script]] $part.tcl]
}

proc vivado::note {args} {
    put $::env(VIVADO_RECORD) "[join $args \t]\n" a
}

proc vivado::put {path text {mode w}} {
    file mkdir [file dirname $path]
    set file [open $path ${mode}b]
    puts -nonewline $file $text
    close $file
}

proc vivado::get {path} {
    set file [open $path]
    set text [read $file]
    close $file
    return $text
}

proc vivado::need {condition message} {
    if {![uplevel 1 [list expr $condition]]} {
        error "stand-in: $message"
    }
}

# Sets a variable in the caller for each option, and gives the other arguments, of which there are `count`.
proc vivado::options {arguments valued flags count} {
    foreach name $valued { uplevel 1 [list set $name ""] }
    foreach name $flags { uplevel 1 [list set $name 0] }
    set rest {}
    while {[llength $arguments]} {
        set arguments [lassign $arguments word]
        set name [string range $word 1 end]
        if {![string match -* $word]} {
            lappend rest $word
        } elseif {$name in $flags} {
            uplevel 1 [list set $name 1]
        } else {
            need {$name in $valued} "unknown option $word"
            set arguments [lassign $arguments value]
            uplevel 1 [list set $name $value]
        }
    }
    need {[llength $rest] == $count} "expected $count arguments, not `$rest`"
    return $rest
}

# Notes a step of the flow, which must come after another.
proc vivado::step {name after} {
    variable done
    need {$after eq "" || $after in $done} "$name before $after"
    lappend done $name
    note step $name
}

proc vivado::start {arguments} {
    set split [lsearch -exact [concat $arguments -tclargs] -tclargs]
    set ::argv [lrange $arguments $split+1 end]
    options [lrange $arguments 0 $split-1] {mode source log} nojournal 0
    need {$mode eq "batch"} "it would wait for a person"
    set banner "#[string repeat - 59]\n# Vivado v2024.1 (64-bit)\n"
    foreach name [list [expr {$log eq "" ? "vivado.log" : $log}] {*}[expr {$nojournal ? "" : "vivado.jou"}]] {
        if {[file exists $name]} {
            file rename $name vivado_[pid].backup[file extension $name]
        }
        put $name $banner
    }
    put .Xil/Vivado-[pid]-host/.lpr scratch
    note tcl [info tclversion]
    namespace export {[a-z]*_*} version
    uplevel #0 {namespace import vivado::*}
    uplevel #0 [list source $source]
}

vivado::start $argv
