CPU_FLAGS = -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard
QEMU_MACHINE = mps2-an386
QEMU_SHIFT = 5
include boards/cortex_m.mk
