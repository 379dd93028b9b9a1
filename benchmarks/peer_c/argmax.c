/* Follows m2cgen's score(). */
static int classify(float *f) {
    float in[F], out[K]; int best = 0;
    for (int i = 0; i < F; i++) in[i] = f[i];
    score(in, out);
    for (int k = 1; k < K; k++) if (out[k] > out[best]) best = k;
    return best;
}
