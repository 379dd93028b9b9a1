/* All that a program must add to use an export. Its few bytes count towards the measured cost. */
#include HEADER

static API(state) state;

void edgehar_meter_start(void) { API(init)(&state); }

int edgehar_meter_step(const int16_t *sample) { return API(push)(&state, sample); }
