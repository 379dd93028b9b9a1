/* Answer one request about a compiled model, on the host or on an emulated chip. See running.py. */
#include HEADER

enum { SIZES, PREDICT, LABEL };

/* Requests need not be aligned, so everything is moved a byte at a time. */
static uint8_t *moved(void *to, const void *from, unsigned size) {
    uint8_t *next = (uint8_t *)to;
    for (const uint8_t *byte = (const uint8_t *)from; size--;) *next++ = *byte++;
    return next;
}

static uint8_t *with(uint8_t *reply, int32_t value) { return moved(reply, &value, sizeof value); }

int edgehar_probe(uint8_t *request) {
    uint8_t *reply = request + MESSAGE_BYTES;
    int32_t head[2];
    moved(head, request, sizeof head);
    if (head[0] == SIZES) reply = with(with(reply, CONSTANT(FEATURES)), CONSTANT(CLASSES));
    if (head[0] == LABEL)
        for (const char *text = API(label)((int)head[1]); *text;) *reply++ = (uint8_t)*text++;
    for (int32_t row = 0; head[0] == PREDICT && row < head[1]; row++) {
        float features[CONSTANT(FEATURES)];
        API(result) result;
        moved(features, request + sizeof head + row * sizeof features, sizeof features);
        int label = API(predict_result)(features, &result);
        reply = with(with(reply, API(predict)(features)), label);
        for (int i = 0; i < CONSTANT(CLASSES); i++) reply = with(reply, label < 0 ? 0 : result.scores[i]);
        for (int i = 0; i < CONSTANT(CLASSES); i++) reply = with(reply, label < 0 ? 0 : result.confidence[i]);
    }
    return (int)(reply - (request + MESSAGE_BYTES));
}
