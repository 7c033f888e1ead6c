// The host's end of the connection: the numbers, texts and replies of protocol.h.

#ifndef NBITS_BINDINGS_KERNEL_HOST_WIRE_H_
#define NBITS_BINDINGS_KERNEL_HOST_WIRE_H_

#include <stddef.h>
#include <stdint.h>

#include "protocol.h"

// Keeps standard input and output for the protocol. From then on the kernel reads an empty input,
// and what it prints goes to standard error.
void wire_open();

// The readers end the program when the command has closed the connection.
void wire_read(void* bytes, size_t count);
int64_t wire_number();
// Reads a number that must lie between 0 and `most`.
int64_t wire_count(int64_t most);
// Reads a text into a buffer of `size` bytes, and ends it with a zero.
void wire_text(char* text, size_t size);

void wire_reply(const void* payload, size_t bytes);
// Replies with a status other than HOST_DONE, and a message that is formatted as by printf.
[[gnu::format(printf, 2, 3)]] void wire_fail(enum host_status status, const char* format, ...);
// Replies with HOST_ERROR, as "cannot ACTION: the text of errno", and ends the program.
[[noreturn]] void wire_give_up(const char* action);

#endif  // NBITS_BINDINGS_KERNEL_HOST_WIRE_H_
