/* Follows ring_featurizer.c and a model's classify(). */
void peer_init(peer_state *s) { s->head = 0; s->due = W; }
int peer_push(peer_state *s, const int16_t *sample) {
    for (int c = 0; c < C; c++) s->ring[c][s->head] = sample[c];
    s->head = (unsigned)(s->head + 1) % W;
    if (--s->due) return -1;
    s->due = HOP;
    float f[F];
    featurize(s, f);
    return classify(f);
}
