#define _GNU_SOURCE

#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE* requests;
// Replies bypass stdio, because the handler of a memory fault sends one too.
static int replies = STDOUT_FILENO;

void wire_open() {
  requests = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), "rb");
  replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  if (!requests || replies < 0 || !freopen("/dev/null", "r", stdin) ||
      dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
    perror("cannot set up the standard streams");
    exit(2);
  }
  // What a kernel prints just before it crashes must not be lost in a buffer.
  setvbuf(stdout, nullptr, _IONBF, 0);
}

void wire_read(void* bytes, size_t count) {
  if (fread(bytes, 1, count, requests) != count) exit(0);
}

int64_t wire_number() {
  int64_t number;
  wire_read(&number, sizeof number);
  return number;
}

int64_t wire_count(int64_t most) {
  const int64_t count = wire_number();
  if (count >= 0 && count <= most) return count;
  wire_fail(HOST_ERROR, "a request has the number %lld, expected 0 to %lld", (long long)count,
            (long long)most);
  exit(2);
}

void wire_text(char* text, size_t size) {
  const size_t length = wire_count(size - 1);
  wire_read(text, length);
  text[length] = '\0';
}

static void send_bytes(const void* bytes, size_t count) {
  for (size_t sent = 0; sent < count;) {
    const ssize_t written = write(replies, (const char*)bytes + sent, count - sent);
    if (written < 0 && errno != EINTR) _exit(2);
    if (written > 0) sent += written;
  }
}

enum { LONGEST_MESSAGE = 2000 };

// Sends all of a reply but the payload's bytes, in one write.
static void send_header(int64_t status, const char* message, int64_t payload_bytes) {
  const int64_t length = strlen(message);
  char header[32 + LONGEST_MESSAGE];
  memcpy(header, HOST_MARKER, 8);
  memcpy(header + 8, &status, 8);
  memcpy(header + 16, &length, 8);
  memcpy(header + 24, message, length);
  memcpy(header + 24 + length, &payload_bytes, 8);
  send_bytes(header, 32 + length);
}

void wire_reply(const void* payload, size_t bytes) {
  send_header(HOST_DONE, "", bytes);
  send_bytes(payload, bytes);
}

void wire_fail(enum host_status status, const char* format, ...) {
  char message[LONGEST_MESSAGE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  send_header(status, message, 0);
}

void wire_give_up(const char* action) {
  wire_fail(HOST_ERROR, "cannot %s: %s", action, strerror(errno));
  exit(2);
}
