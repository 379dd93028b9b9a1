CPU_FLAGS = -mcpu=cortex-m0
QEMU_MACHINE = microbit
QEMU_SHIFT = 6
include boards/cortex_m.mk
