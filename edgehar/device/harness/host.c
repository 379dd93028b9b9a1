/* Serve probe.c on this computer. */
#include "pipe-messages.h"

int edgehar_probe(uint8_t *request);

static uint8_t mailbox[2 * MESSAGE_BYTES];

int main(void) {
    use_binary_pipes();
    while (read_request(mailbox, MESSAGE_BYTES))
        write_reply(stdout, mailbox + MESSAGE_BYTES, (uint32_t)edgehar_probe(mailbox));
    return 0;
}
