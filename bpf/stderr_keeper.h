/* Adds each write on stderr to its process's tail. Threads that write in the same instant can
 * garble a line, since Linux 5.10 has no atomic operation that returns a value. */
#pragma once

#include "exit_saver.h"
#include "physical.h"
#include "stderr_tails.h"

/* Of a longer write, this much of its start and its end is kept, so that a huge message does not
 * push out its own traceback. */
#define WRITE_START_KEPT (2 << 10)
#define WRITE_END_KEPT (9 << 10)
#define MAX_PIECES (WRITE_END_KEPT / STDERR_PIECE_SIZE + 8)
#define MAX_VECTORS 64
#define FIRST_FD_OF_A_SHELL 10
#define NS_BETWEEN_MARKS (NS_PER_SECOND / 4)

/* How writes begin, as words in memory. */
#define WORD_TRACEBACK 0x6361626563617254ULL /* "Tracebac" */
#define WORD_CURSOR_UP 0x415b1b              /* "\e[A" */

enum write_kind {
    WRITE_LINE,
    WRITE_PART_OF_LINE,
    WRITE_NEWLINES,
    WRITE_BAR,
};

DEFINE_BLANK(struct stderr_record, empty_tail);

/* `echo failed >&2` writes on descriptor 1. Meanwhile the shell keeps its real stdout at 10 or
 * above, which leaves a gap that other programs rarely have. */
VERIFIED_ONCE int is_redirected_by_shell(void)
{
    const struct task_struct *task = current_task();
    return file_at(task, FIRST_FD_OF_A_SHELL) && !file_at(task, FIRST_FD_OF_A_SHELL - 1) &&
           file_at(task, STDOUT_FILENO) == file_at(task, STDERR_FILENO) &&
           !may_be_job((uint64_t)task);
}

static __always_inline bool leads_to_stderr(int fd)
{
    return fd == STDERR_FILENO || (fd == STDOUT_FILENO && is_redirected_by_shell());
}

static __always_inline char *text_at(struct stderr_record *tail, uint64_t position)
{
    return &tail->text[BOUNDED(position % STDERR_TAIL_SIZE, STDERR_TAIL_SIZE - 1)];
}

/* Returns how much of `size` fitted into one copy; what cannot be read becomes NULs. */
VERIFIED_ONCE uint64_t copy_piece(uint32_t pid, uint64_t position, uint64_t address, uint64_t size)
{
    struct stderr_record *tail = bpf_map_lookup_elem(&stderr_tails, &pid);
    uint64_t piece = at_most(size, SMALLEST_PAGE - address % SMALLEST_PAGE);
    piece = at_most(piece, STDERR_TAIL_SIZE - position % STDERR_TAIL_SIZE);
    piece = BOUNDED(piece, STDERR_PIECE_SIZE);
    if (tail && !read_user(text_at(tail, position), piece, address) && !tail->unread.size)
        tail->unread = (struct stderr_piece){position, address, size};
    return piece;
}

VERIFIED_ONCE int copy_to_tail(uint32_t pid, uint64_t position, uint64_t address, uint64_t size)
{
    uint64_t done = 0;
    for (int i = 0; i < MAX_PIECES && done < size; i++)
        done += copy_piece(pid, position + done, address + done, size - done);
    return 0;
}

static __always_inline void append(struct stderr_record *tail, uint64_t address, uint64_t size)
{
    const uint32_t pid = tail->header.pid;
    const bool is_cut = size > WRITE_START_KEPT + WRITE_END_KEPT;
    const uint64_t start = tail->end;
    const uint64_t end = start + (is_cut ? WRITE_START_KEPT + WRITE_END_KEPT : size);
    tail->end = end;
    if (end > tail->furthest)
        tail->furthest = end;
    copy_to_tail(pid, start, address, at_most(size, WRITE_START_KEPT));
    if (size <= WRITE_START_KEPT)
        return;
    const uint64_t rest = end - start - WRITE_START_KEPT;
    copy_to_tail(pid, end - rest, address + size - rest, rest);
    if (is_cut)
        *text_at(tail, end - rest) = '\0';
}

/* The kernel has brought the page in by now. */
static __always_inline void copy_what_was_unread(struct stderr_record *tail)
{
    if (!tail->unread.size)
        return;
    copy_to_tail(tail->header.pid, tail->unread.position, tail->unread.address, tail->unread.size);
    tail->unread.size = 0;
}

static __always_inline struct stderr_mark *mark_at(struct stderr_record *tail, uint64_t number)
{
    return &tail->marks[BOUNDED(number % STDERR_MARKS, STDERR_MARKS - 1)];
}

static __always_inline void mark_writer(struct stderr_record *tail)
{
    const struct stderr_mark *latest = mark_at(tail, tail->mark_count - 1);
    const struct stderr_mark mark = {tail->end, bpf_ktime_get_ns(), visible_tid(current_task())};
    if (mark.tid != latest->tid || mark.time_ns - latest->time_ns >= NS_BETWEEN_MARKS)
        *mark_at(tail, tail->mark_count++) = mark;
}

/* A progress bar is drawn over its last state, as on a terminal, so that it pushes nothing out.
 * tqdm moves between its bars with newlines and "cursor up", and print(end="\r") can come as two
 * writes. */
VERIFIED_ONCE int keep_write(uint32_t pid, uint64_t address, uint64_t size)
{
    struct stderr_record *tail = bpf_map_lookup_elem(&stderr_tails, &pid);
    if (!tail || !size)
        return 0;
    copy_what_was_unread(tail);
    uint64_t start = 0;
    char last = 0;
    bpf_probe_read_user(&start, BOUNDED(size, sizeof(start)), (const void *)address);
    bpf_probe_read_user(&last, sizeof(last), (const void *)(address + size - 1));
    tail->has_traceback |= start == WORD_TRACEBACK;

    const uint8_t before = tail->latest_write;
    const bool goes_up = (start & 0xffffff) == WORD_CURSOR_UP && last == 'A';
    if (goes_up ? before == WRITE_NEWLINES || before == WRITE_BAR
                : size == 1 && last == '\r' && before == WRITE_PART_OF_LINE) {
        tail->end = tail->bar_start = tail->line_start;
        tail->latest_write = WRITE_BAR;
        return 0;
    }
    if (last == '\r' || ((char)start == '\r' && last != '\n')) {
        tail->end = tail->bar_start;
        append(tail, address, size);
        if (before != WRITE_NEWLINES && before != WRITE_BAR)
            tail->line_start = tail->bar_start;
        tail->latest_write = WRITE_BAR;
        return 0;
    }
    mark_writer(tail);
    const bool moves_down =
        before == WRITE_BAR && last == '\n' && (char)start == '\n' && size <= sizeof(start);
    if (before != WRITE_PART_OF_LINE && !moves_down)
        tail->line_start = tail->end;
    append(tail, address, size);
    tail->bar_start = tail->end;
    if (last == '\n')
        *text_at(tail, tail->end - 1) = STDERR_END_OF_WRITE;
    tail->latest_write = last != '\n' ? WRITE_PART_OF_LINE
                         : moves_down ? WRITE_NEWLINES
                                      : WRITE_LINE;
    return 0;
}

/* Returns the pid of the current process once that has a tail, and else 0. */
VERIFIED_ONCE int open_tail(void)
{
    const struct task_struct *task = current_task();
    const uint32_t pid = watched_pid(task);
    if (!pid)
        return 0;
    struct stderr_record *tail = stderr_of(task, pid);
    if (!tail && bpf_map_update_elem(&stderr_tails, &pid, &empty_tail, BPF_ANY) == 0)
        tail = bpf_map_lookup_elem(&stderr_tails, &pid);
    if (!tail) {
        count_lost_record();
        return 0;
    }
    /* The size is set when it is sent, which another thread may be doing. */
    tail->header.type = RECORD_STDERR;
    tail->header.pid = pid;
    tail->start_ns = start_ns_of(task);
    tail->exec_count = BPF_CORE_READ(task, self_exec_id);
    tail->file = (uint64_t)file_at(task, STDERR_FILENO);
    return (int)pid;
}

VERIFIED_ONCE int keep_vectors(uint32_t pid, uint64_t vectors, uint64_t count)
{
    for (uint64_t i = 0; i < MAX_VECTORS && i < count; i++) {
        const uint64_t vector = vectors + i * 2 * sizeof(uint64_t);
        keep_write(pid, read_user_word(vector), read_user_word(vector + sizeof(uint64_t)));
    }
    return 0;
}
