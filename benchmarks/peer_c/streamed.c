/* The basic features from integer accumulators over two half windows. Follows a model's classify(). */
_Static_assert(W == 2 * HOP, "the streamed peer needs half-overlapping windows");
static const block empty = {.lo = INT16_MAX, .hi = INT16_MIN};
void peer_init(peer_state *s) {
    for (int c = 0; c < C; c++) s->now[c] = s->old[c] = empty;
    s->filled = s->ready = 0;
}
static __attribute__((noinline)) int decide(peer_state *s) {
    float features[F], *f = features;
    for (block *a = s->now, *b = s->old; a < s->now + C; a++, b++) {
        int32_t sum = a->sum + b->sum, seam = a->first - b->last;
        *f++ = sum * (1.0f / W);
        *f++ = (uint32_t)(((a->squares + b->squares) * W - (int64_t)sum * sum) / (W * W));
        *f++ = a->lo < b->lo ? a->lo : b->lo;
        *f++ = a->hi > b->hi ? a->hi : b->hi;
        *f++ = a->steps + b->steps + (seam < 0 ? -seam : seam);
        *b = *a;
        *a = empty;
    }
    s->filled = 0;
    return s->ready ? classify(features) : (s->ready = 1, -1);
}
int peer_push(peer_state *s, const int16_t *sample) {
    if (!s->filled)
        for (int c = 0; c < C; c++) s->now[c].first = s->now[c].last = sample[c];
    for (block *a = s->now; a < s->now + C; a++) {
        int32_t x = *sample++, step = x - a->last;
        a->last = x; a->sum += x; a->squares += x * x;
        a->steps += step < 0 ? -step : step;
        if (x < a->lo) a->lo = x;
        if (x > a->hi) a->hi = x;
    }
    return ++s->filled < HOP ? -1 : decide(s);
}
