# Shared by the Cortex-M boards. Each sets CPU_FLAGS, QEMU_MACHINE and QEMU_SHIFT (an instruction takes 2^n ns).
CROSS ?= arm-none-eabi-
COMPILER = $(CROSS)gcc
SUFFIX = elf
BOARD_SOURCES = boards/cortex_m.c
BOARD_FLAGS = -mthumb $(CPU_FLAGS) -ffreestanding -ffunction-sections -fdata-sections -nostdlib \
	-Wl,--gc-sections -T boards/$(BOARD)/memory.ld -T boards/cortex_m.ld
# An integer model needs no C library; your own code may.
BOARD_LIBS = $(if $(wildcard $(shell $(COMPILER) -print-file-name=libc.a 2>/dev/null)),-lc) -lgcc
AFTER_BUILD = $(CROSS)objcopy -O ihex $(IMAGE) build/$(BOARD).hex && $(CROSS)size $(IMAGE)
NEED_COMPILER = $(call need,$(COMPILER),gcc-arm-none-eabi,--cask gcc-arm-embedded)

# Emulated time follows the instructions and skips sleep, so a run is quick and always the same.
RUNNER = qemu-system-arm -machine $(QEMU_MACHINE) -monitor none -display none -serial stdio \
	-icount shift=$(QEMU_SHIFT),sleep=off -semihosting -kernel
NEED_RUNNER = $(call need,$(RUNNER),qemu-system-arm,qemu)
