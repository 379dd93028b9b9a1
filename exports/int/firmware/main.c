/* Reads the sensor at the model's rate, and prints each decision: sample number, label, confidence. */
#include "board.h"
#include "generated/model-config.h"
#include "sensor.h"

static MODEL(state) state;
static MODEL(result) result;

static void print(const char *text) {
    while (*text) board_put(*text++);
}

static void print_number(uint32_t number) {
    uint32_t place = 1;
    while (number / place >= 10) place *= 10;
    for (; place; place /= 10) board_put((char)('0' + number / place % 10));
}

static int fail(const char *reason) {
    print("FAIL: ");
    print(reason);
    print("\n");
    return 1;
}

/* Your product's reaction goes here. `confidence` is Q15. It must return within a sample's period. */
static void on_decision(uint32_t samples, int label, int confidence) {
    print_number(samples);
    print("\t");
    print(MODEL(label)(label));
    print("\t");
    print_number(((uint32_t)confidence * 100 + 16384) >> 15);
    print("%\n");
}

/* A model with a decoder also gives events: label, first and last sample from 0, and how many so far. */
static void report_events(int stream_ends) {
#if CONSTANT(EVENTS)
    MODEL(event) event;
    if (stream_ends) MODEL(flush)(&state);
    while (MODEL(poll_event)(&state, &event)) {
        print("event\t");
        print(MODEL(label)(event.label));
        print("\t");
        print_number(event.start);
        print("-");
        print_number(event.end);
        print("\t#");
        print_number((uint32_t)event.count);
        print("\n");
    }
#else
    (void)stream_ends;
#endif
}

static void take(uint32_t samples, const int16_t *raw) {
    int16_t sample[CONSTANT(CHANNELS)];
    MODEL(from_raw)(raw, sample);
    const int label = MODEL(push_result)(&state, sample, &result);
    if (label < 0) return;
    on_decision(samples, label, result.confidence[label]);
    report_events(0);
#ifdef REPLAY
    replay_check(label, result.confidence[label]);
#endif
}

int main(void) {
    board_start();
    if (MODEL(self_test)(&state)) return fail("the self-test differs from Python");
    print("self-test passed\n");
    if (sensor_start() != SENSOR_OK) return fail("the sensor does not start");
    MODEL(init)(&state);
    board_wait();
    for (uint32_t samples = 1;; ++samples) {
        int16_t raw[CONSTANT(RAW_VALUES)];
        if (board_wait() > 1) print("late: a sample was missed\n");
        const sensor_status status = sensor_read(raw);
        if (status == SENSOR_ENDED) break;
        if (status == SENSOR_OK) {
            take(samples, raw);
        } else {
            print("gap: the sensor did not answer\n");
            report_events(1);
            MODEL(init)(&state);
        }
    }
    report_events(1);
#ifdef REPLAY
    if (!replay_agreed()) return fail("the decisions differ from Python's");
    print("PASS: every decision equals Python's\n");
#endif
    return 0;
}
