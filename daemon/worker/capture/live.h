/* A snapshot of a process that is not stopped for it. All of this needs privilege, and comes in
 * steps, since each can block where the one before does not. */
#pragma once

#include "base/text.h"
#include "model/snapshot.h"

/* Appends the detail records of a process. */
typedef int (*process_describer)(uint32_t pid, bool with_threads, struct text *records);

struct live_capture {
    struct snapshot *snapshot;
    process_describer describe;
    int proc_fd, memory_fd, page_map_fd, root_fd;
};

#define LIVE_CAPTURE(into, describer)                                                              \
    {                                                                                              \
        .snapshot = (into), .describe = (describer), .proc_fd = -1, .memory_fd = -1,               \
        .page_map_fd = -1, .root_fd = -1                                                           \
    }

/* The threads, their waits and their kernel stacks. -ESRCH if there is no such process. */
int live_list_threads(struct live_capture *capture, uint32_t pid);

/* The mappings, the command line, and a reader that works for as long as `capture` lives. */
int live_open_memory(struct live_capture *capture);

/* Registers and stack bytes that belong together, for each thread. */
void live_copy_stacks(struct live_capture *capture);

/* Only the bytes, for a caller that checks the thread's stillness itself. */
void live_copy_stack(struct live_capture *capture, const struct thread_detail *thread);

/* O_PATH descriptors for the modules and the root. */
void live_find_modules(struct live_capture *capture);

void live_capture_clear(struct live_capture *capture);
