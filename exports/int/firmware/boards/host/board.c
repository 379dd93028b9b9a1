/* This computer as a board. Its timer does not wait, so a replay runs at full speed. */
#include "board.h"

#include <stdio.h>
#include <stdlib.h>

void board_start(void) {}

uint32_t board_wait(void) { return 1; }

void board_put(char letter) { putchar(letter); }

void board_exit(int status) { exit(status); }
