/* Arm MPS2 with the AN386 image: a Cortex-M4F at 25 MHz. */
#include "board.h"

#include "boards/cortex_m.h"
#include "generated/model-config.h"

#define TIMER_CTRL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)
#define TIMER_INTCLEAR REGISTER(0x4000000C)
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CTRL REGISTER(0x40004008)
#define UART_BAUDDIV REGISTER(0x40004010)

#define CLOCK_MHZ 25UL

#if SAMPLE_PERIOD_US > 0xFFFFFFFF / CLOCK_MHZ
#error "This board's timer cannot count a period that long."
#endif

void board_start(void) {
    UART_BAUDDIV = CLOCK_MHZ * 1000000 / 115200;
    UART_CTRL = 1; /* transmit */

    TIMER_RELOAD = CLOCK_MHZ * SAMPLE_PERIOD_US - 1;
    TIMER_VALUE = CLOCK_MHZ * SAMPLE_PERIOD_US - 1;
    NVIC_ISER = 1UL << TIMER_IRQ;
    TIMER_CTRL = 1 | 8; /* count, and interrupt */
}

void board_acknowledge_tick(void) { TIMER_INTCLEAR = 1; }

void board_put(char letter) {
    while (UART_STATE & 1) {} /* its buffer is full */
    UART_DATA = (uint8_t)letter;
}
