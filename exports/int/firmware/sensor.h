/* What the application needs from a sensor. A driver is one file in sensors/. */
#ifndef FIRMWARE_SENSOR_H
#define FIRMWARE_SENSOR_H

#include <stdint.h>

typedef enum { SENSOR_OK, SENSOR_FAULT, SENSOR_ENDED } sensor_status;

sensor_status sensor_start(void);

/* The newest reading as the sensor gives it: CONSTANT(RAW_VALUES) counts, in its own order and scale. */
sensor_status sensor_read(int16_t *raw);

#ifdef REPLAY
/* Holds a decision on the last reading to Python's. */
void replay_check(int label, int confidence);

/* Whether all of Python's decisions were made, and no others. */
int replay_agreed(void);
#endif

#endif
