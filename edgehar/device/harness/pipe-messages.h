/* Messages on the standard streams: a 32-bit size, then that many bytes. */
#include <stdint.h>
#include <stdio.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

static void use_binary_pipes(void) {
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
}

/* The size of the request, or 0 at the end of the input. */
static uint32_t read_request(void *request, uint32_t capacity) {
    uint32_t size;
    if (fread(&size, sizeof size, 1, stdin) != 1 || size > capacity) return 0;
    return fread(request, 1, size, stdin) == size ? size : 0;
}

static void write_reply(FILE *out, const void *reply, uint32_t size) {
    fwrite(&size, sizeof size, 1, out);
    fwrite(reply, 1, size, out);
    fflush(out);
}
