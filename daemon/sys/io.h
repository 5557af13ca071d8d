/* Whole reads and writes. */
#pragma once

#include <poll.h>
#include <stddef.h>

#include "base/text.h"

/* Appends to `text` until the end of the file, or returns -EFBIG with `limit` bytes in it. */
int io_read_all(int fd, size_t limit, struct text *text);
int io_read_file(int directory, const char *path, size_t limit, struct text *text);
int io_write_all(int fd, const void *bytes, size_t size);
/* A reader finds the old text or the new. Only the owner may read it. */
int io_replace_file(const char *path, const char *text);

/* As poll() for one descriptor, with a timeout in microseconds. */
int io_poll(struct pollfd *event, uint64_t timeout);

/* The target of a symbolic link, or NULL. */
char *io_read_link(int directory, const char *path);

/* An anonymous file that holds `bytes`, positioned at its start; or a negative errno. */
int io_memory_file(const void *bytes, size_t size);

/* Closes the descriptors from `first` to `last`; -1 stands for the highest. */
void io_close_range(int first, int last);
