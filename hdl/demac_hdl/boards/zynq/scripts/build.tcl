# Builds machine.bit and machine.hwh beside this file, if timing is met. Vivado's Tcl is 8.5.
#
#   vivado -mode batch -source build.tcl [-tclargs FOLDER]
#
# The project is made in FOLDER, which must be new. Without one it is made in a temporary folder, which
# is kept only if the build fails. reports/result.txt gives the outcome to `demac build --finish`.

set ::bundle [file dirname [file normalize [info script]]]

proc read_file {path} {
    set file [open $path rb]
    set text [read $file]
    close $file
    return $text
}

proc write_file {path text} {
    set file [open $path wb]
    puts -nonewline $file $text
    close $file
}

# The sum of a file's 32-bit words. Tcl 8.5 has no hash, and this ties a result to its record.
proc checksum {path} {
    binary scan "[read_file $path]\0\0\0" iu* words
    set sum 0
    foreach word $words {
        incr sum $word
    }
    return $sum
}

# demac shows stage.txt while it waits.
proc stage {text} {
    puts "demac: $text"
    write_file stage.txt $text
}

proc record {outcome} {
    set text ""
    foreach {key value} [concat [list build_id $::demac(build_id) part $::demac(part) \
            clock_mhz $::demac(clock_mhz) vivado [version -short]] $outcome] {
        append text "$key [string map {\n { }} [string trim $value]]\n"
    }
    write_file [file join $::bundle reports result.txt] [encoding convertto utf-8 $text]
}

proc temporary_folder {} {
    set parent /tmp
    foreach name {TEMP TMPDIR} {
        if {[info exists ::env($name)] && [file isdirectory $::env($name)]} {
            set parent $::env($name)
        }
    }
    return [file join $parent demac-vivado-[pid]-[clock seconds]]
}

# Vivado sees only copies in `work`, so the bundle's path may have any characters in it.
proc build {work} {
    if {[file exists $work]} {
        error "$work exists already, and the project needs a new folder"
    }
    file mkdir $work
    foreach name [concat $::demac(sources) machine.xdc] {
        file copy [file join $::bundle $name] $work
    }
    cd $work
    stage "Making the block design"
    make_project
    make_system
    set slack [implement]
    stage "Writing the bitstream"
    write_file machine.hwh [handoff]
    write_bitstream machine.bit
    close_project
    file copy -force machine.hwh machine.bit $::bundle
    return [list period_ns $::demac(period_ns) slack_ns $slack \
        machine.bit [checksum machine.bit] machine.hwh [checksum machine.hwh]]
}

proc main {arguments} {
    foreach name {settings processor system implement} {
        uplevel #0 [list source [file join $::bundle $name.tcl]]
    }
    file mkdir [file join $::bundle reports]
    record {failure "Vivado is still running, or was stopped"}
    set start [pwd]
    set is_temporary [expr {[llength $arguments] == 0}]
    set work [file normalize [expr {$is_temporary ? [temporary_folder] : [lindex $arguments 0]}]]
    set failed [catch {build $work} outcome]
    cd $start
    if {$failed} {
        record [list failure $outcome]
        puts "ERROR: demac: $outcome\ndemac: the project's folder is $work"
        exit 1
    }
    record $outcome
    if {$is_temporary} {
        catch {file delete -force $work}
    }
    puts "demac: timing is met. Now run `demac build --finish` on $::bundle"
}

main $::argv
