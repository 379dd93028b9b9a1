/* BBC micro:bit v1: an nRF51822, whose Cortex-M0 has no SysTick. */
#include "board.h"

#include "boards/cortex_m.h"
#include "generated/model-config.h"

#define CLOCK_START_CRYSTAL REGISTER(0x40000000)
#define GPIO_OUTSET REGISTER(0x50000508)
#define GPIO_DIRSET REGISTER(0x50000518)
#define UART_STARTTX REGISTER(0x40002008)
#define UART_TXDRDY REGISTER(0x4000211C)
#define UART_ENABLE REGISTER(0x40002500)
#define UART_PSELTXD REGISTER(0x4000250C)
#define UART_TXD REGISTER(0x4000251C)
#define UART_BAUDRATE REGISTER(0x40002524)
#define TIMER_START REGISTER(0x40008000)
#define TIMER_COMPARE0 REGISTER(0x40008140)
#define TIMER_SHORTS REGISTER(0x40008200)
#define TIMER_INTENSET REGISTER(0x40008304)
#define TIMER_BITMODE REGISTER(0x40008508)
#define TIMER_PRESCALER REGISTER(0x40008510)
#define TIMER_CC0 REGISTER(0x40008540)

#define TX_PIN 24 /* to the USB interface chip */

void board_start(void) {
    CLOCK_START_CRYSTAL = 1;
    GPIO_OUTSET = 1UL << TX_PIN;
    GPIO_DIRSET = 1UL << TX_PIN;
    UART_PSELTXD = TX_PIN;
    UART_BAUDRATE = 0x01D7E000; /* 115200 */
    UART_ENABLE = 4;
    UART_STARTTX = 1;

    TIMER_BITMODE = 3;   /* 32 bits */
    TIMER_PRESCALER = 4; /* 1 MHz */
    TIMER_CC0 = SAMPLE_PERIOD_US;
    TIMER_SHORTS = 1; /* a match clears the count */
    TIMER_INTENSET = 1UL << 16;
    NVIC_ISER = 1UL << TIMER_IRQ;
    TIMER_START = 1;
}

void board_acknowledge_tick(void) {
    TIMER_COMPARE0 = 0;
    (void)TIMER_COMPARE0; /* the write must land before the handler returns */
}

void board_put(char letter) {
    UART_TXDRDY = 0;
    UART_TXD = (uint8_t)letter;
    while (!UART_TXDRDY) {}
}
