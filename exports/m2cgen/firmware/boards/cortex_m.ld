/* The layout on every Cortex-M board. Its memory.ld gives FLASH and RAM. */
ENTRY(on_reset)

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : ALIGN(4) {
        linker_data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        linker_data_end = .;
    } > RAM AT > FLASH
    .bss (NOLOAD) : ALIGN(4) {
        linker_bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        linker_bss_end = .;
    } > RAM

    linker_data_image = LOADADDR(.data);
    linker_stack_top = ORIGIN(RAM) + LENGTH(RAM);
    ASSERT(linker_stack_top >= linker_bss_end + 1024, "Under 1 KB of RAM is left for the stack. Train with a --ram budget.")
}
