/* Between the Cortex-M start-up code and a board. */
#ifndef FIRMWARE_CORTEX_M_H
#define FIRMWARE_CORTEX_M_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define NVIC_ISER REGISTER(0xE000E100)

#ifndef TIMER_IRQ
#define TIMER_IRQ 8 /* timer 0, on both the nRF51 and the MPS2 */
#endif

/* The board's: clears its timer's interrupt. */
void board_acknowledge_tick(void);

#endif
