/* An image is the start of global memory. Its parts meet on 64-byte lines, as the host's cache writes those.
 *
 * The budget is checked against these symbols, so that errors can give the numbers: the back end allows
 * 16 MB up to codir_code_end, and the driver needs codir_end to fit the machine's memory. */
ENTRY(codir_launch)
EXTERN(codir_deliver codir_run_errand codir_forget codir_machine codir_tasks codir_task_count codir_queues codir_takers)

SECTIONS
{
    . = 0x40000000;
    /* The software scheduler's busy code lies next to the program's, so that they can share the cache. */
    .text : { KEEP(*(.vectors)) KEEP(*(.tickets)) *(.text.hot.*) *(.text .text.*) }
    codir_code_end = .;
    .rodata : { *(.rodata .rodata.* .srodata .srodata.* .data.rel.ro .data.rel.ro.*) }

    /* The margin covers fetches that run ahead of the last instruction. */
    .shared ALIGN(. + 32, 64) : { codir_writable = .; *(.shared) }

    .data ALIGN(64) : { codir_globals = .; *(.data .data.* .sdata .sdata.*) }
    .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
    codir_end = ALIGN(64);

    /DISCARD/ : { *(.eh_frame .eh_frame_hdr .comment .riscv.attributes) }
}
