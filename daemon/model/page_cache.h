/* Following references reads the same few pages of a live process, a word at a time. */
#pragma once

#include "model/memory.h"

#define PAGES_OF_A_SEARCH 2048

/* Reads `source` in whole pages, and keeps some. The caller frees the result with free(). */
struct memory *page_cache_new(struct memory *source, size_t pages);

/* The process has moved on. */
void page_cache_forget(struct memory *cached);
