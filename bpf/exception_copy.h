/* Copies an exception's objects into the ring. A uprobe can be preempted, so nothing here may use a
 * CPU's scratch memory. */
#pragma once

#include "death_records.h"
#include "exception_records.h"
#include "task_reader.h"

#define CHUNK_SIZE 512
#define MAX_CHUNKS (PYTHON_MAX_LINE_TABLE_BYTES / CHUNK_SIZE + 32)
#define MAX_TRACEBACK_ENTRIES 4096
#define SMALL_OBJECT_SIZE 64

/* A sleepable program can read a page that NUMA balancing has hidden. */
const volatile bool can_sleep;

/* By exception_walk_key(). The daemon removes an entry with its probe. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_EXCEPTION_PROBES);
    __type(key, uint64_t);
    __type(value, struct exception_walk);
} walks SEC(".maps");

struct chunk {
    struct record_header header;
    uint64_t address, offset;
    uint8_t bytes[CHUNK_SIZE];
};

static __always_inline const struct exception_walk *walk_of(uint64_t id)
{
    return bpf_map_lookup_elem(&walks, &id);
}

static __always_inline struct record_header own_header(uint16_t type, uint64_t size)
{
    return header_of(type, size, visible_pid(current_task()));
}

static __always_inline void read_user(void *bytes, uint32_t size, uint64_t address)
{
    if (can_sleep)
        bpf_copy_from_user(bytes, size, (const void *)address);
    else
        bpf_probe_read_user(bytes, size, (const void *)address);
}

VERIFIED_ONCE uint64_t word_at(uint64_t address)
{
    uint64_t word = 0;
    read_user(&word, sizeof(word), address);
    return word;
}

/* Returns where the next chunk starts. The page is touched first, since to sleep with a record
 * reserved would hold up the ring. */
VERIFIED_ONCE uint64_t copy_chunk(uint64_t start, uint64_t end)
{
    const uint64_t chunk_end = (start | (CHUNK_SIZE - 1)) + 1;
    uint64_t size = (end < chunk_end ? end : chunk_end) - start;
    word_at(start & ~7ULL);
    struct chunk *chunk = bpf_ringbuf_reserve(&events, sizeof(*chunk), 0);
    if (!chunk) {
        count_lost_record();
        return end;
    }
    barrier_var(size);
    if (size > CHUNK_SIZE || bpf_probe_read_user(chunk->bytes, size, (const void *)start)) {
        bpf_ringbuf_discard(chunk, BPF_RB_NO_WAKEUP);
        return end;
    }
    chunk->header = own_header(RECORD_DEATH_MEMORY, __builtin_offsetof(struct chunk, bytes) + size);
    chunk->address = start;
    chunk->offset = 0;
    bpf_ringbuf_submit(chunk, BPF_RB_NO_WAKEUP);
    return chunk_end;
}

VERIFIED_ONCE int copy_bytes(uint64_t start, uint64_t size)
{
    const uint64_t end = start + size;
    for (int i = 0; i < MAX_CHUNKS && start && start < end && ring_backlog() < EVENT_RING_SIZE / 2;
         i++)
        start = copy_chunk(start, end);
    return 0;
}

static __always_inline uint64_t at_most(uint64_t size, uint64_t limit)
{
    return size < limit ? size : limit;
}

static __always_inline int copy_string(uint64_t id, uint64_t string)
{
    const struct exception_walk *walk = walk_of(id);
    if (!walk)
        return 0;
    const uint64_t length = word_at(string + walk->python.object_length);
    return copy_bytes(string, walk->python.string_header_size +
                                  at_most(length * WIDEST_CHARACTER, PYTHON_MAX_NAME_BYTES));
}

/* With what it takes to name its type, and to read it if it is a string or a number. */
VERIFIED_ONCE int copy_object(uint64_t id, uint64_t object)
{
    const struct exception_walk *walk = walk_of(id);
    if (!walk || !object)
        return 0;
    const uint64_t type = word_at(object + walk->object_type);
    copy_bytes(type + walk->type_name, sizeof(uint64_t));
    copy_bytes(type + walk->type_flags, sizeof(uint64_t));
    copy_bytes(word_at(type + walk->type_name), EXCEPTION_TYPE_SIZE);
    const uint64_t is_string = 1 << 28;
    return word_at(type + walk->type_flags) & is_string ? copy_string(id, object)
                                                        : copy_bytes(object, SMALL_OBJECT_SIZE);
}

VERIFIED_ONCE uint64_t code_of_entry(uint64_t id, uint64_t entry)
{
    const struct exception_walk *walk = walk_of(id);
    if (!walk)
        return 0;
    uint64_t frame = word_at(entry + walk->entry_frame);
    if (walk->frame_data != PYTHON_NO_FIELD)
        frame = word_at(frame + walk->frame_data);
    return word_at(frame + walk->python.frame_code) & ~(uint64_t)walk->python.code_tag_mask;
}

/* The last eight characters of a code object's name, or all of a shorter one. */
VERIFIED_ONCE uint64_t end_of_name(uint64_t id, uint64_t code)
{
    const struct exception_walk *walk = walk_of(id);
    if (!walk)
        return 0;
    const uint64_t name = word_at(code + walk->python.code_name);
    const uint64_t length = word_at(name + walk->python.object_length);
    const uint64_t word = word_at(name + walk->python.ascii_header_size + length - sizeof(word));
    return length < sizeof(word) ? word >> ((sizeof(word) - length) * 8 & 63) : word;
}

/* Returns the entry's code. A recursion shares that with the entry before. */
VERIFIED_ONCE uint64_t copy_entry(uint64_t id, uint64_t entry, uint64_t code_before)
{
    const struct exception_walk *walk = walk_of(id);
    if (!walk)
        return 0;
    const struct python_walk *python = &walk->python;
    const uint64_t place = word_at(entry + walk->entry_instruction);
    struct traceback_record record = {own_header(RECORD_TRACEBACK, sizeof(record)),
                                      code_of_entry(id, entry), (int32_t)place,
                                      (int32_t)(place >> 32)};
    emit(&record, sizeof(record), false);
    if (record.code == code_before)
        return record.code;
    copy_bytes(record.code, python->code_size);
    copy_string(id, word_at(record.code + python->code_name));
    copy_string(id, word_at(record.code + python->code_file));
    const uint64_t lines = word_at(record.code + python->code_lines);
    if (record.line < 0)
        copy_bytes(lines,
                   python->bytes_header_size + at_most(word_at(lines + python->object_length),
                                                       PYTHON_MAX_LINE_TABLE_BYTES));
    return record.code;
}

VERIFIED_ONCE uint64_t count_entries(uint64_t entry, uint64_t next_entry)
{
    uint64_t count = 0;
    for (; count < MAX_TRACEBACK_ENTRIES && entry; count++)
        entry = word_at(entry + next_entry);
    return count;
}

VERIFIED_ONCE uint64_t skip_entries(uint64_t entry, uint64_t next_entry, uint64_t count)
{
    for (uint64_t i = 0; i < MAX_TRACEBACK_ENTRIES && i < count; i++)
        entry = word_at(entry + next_entry);
    return entry;
}

/* Returns a digest, which has no address in it. */
VERIFIED_ONCE uint64_t copy_traceback(uint64_t id, uint64_t entry, uint64_t left_out)
{
    const struct exception_walk *walk = walk_of(id);
    uint64_t code = 0, digest = 0;
    for (int i = 0; walk && entry && i < OUTER_TRACEBACK_ENTRIES + INNER_TRACEBACK_ENTRIES; i++) {
        code = copy_entry(id, entry, code);
        digest = mix(mix(digest, end_of_name(id, code)),
                     (uint32_t)word_at(entry + walk->entry_instruction));
        entry = skip_entries(entry, walk->next_entry,
                             i + 1 == OUTER_TRACEBACK_ENTRIES ? 1 + left_out : 1);
    }
    return digest;
}

static __always_inline bool has_console(void)
{
    const struct task_struct *task = current_task();
    const struct file *input =
        (const void *)read_kernel_word((uint64_t)BPF_CORE_READ(task, files, fdt, fd));
    const uint32_t file_type = 0170000, character_device = 0020000;
    return (BPF_CORE_READ(input, f_inode, i_mode) & file_type) == character_device;
}

/* Returns a digest of its type and its traceback. */
VERIFIED_ONCE uint64_t copy_exception(uint64_t id, uint64_t object, uint32_t is_cause)
{
    const struct exception_walk *walk = walk_of(id);
    if (!walk)
        return 0;
    const uint64_t traceback = word_at(object + walk->traceback);
    const uint64_t count = count_entries(traceback, walk->next_entry);
    struct exception_record record = {
        own_header(RECORD_EXCEPTION, sizeof(record)),
        object,
        word_at(object + walk->arguments),
        word_at(object + walk->file_name),
        walk->version,
        walk->is_free_threaded,
        is_cause,
        has_console(),
        count - at_most(count, OUTER_TRACEBACK_ENTRIES + INNER_TRACEBACK_ENTRIES)};
    const uint64_t arguments = word_at(record.arguments + walk->python.object_length);
    /* Only an OSError has that member, and it then has two arguments. */
    record.file_name = arguments == 2 ? record.file_name : 0;
    emit(&record, sizeof(record), false);
    copy_object(id, object);
    copy_object(id, record.file_name);
    copy_bytes(record.arguments, walk->tuple_items + EXCEPTION_ARGUMENTS * sizeof(uint64_t));
    for (uint64_t i = 0; i < EXCEPTION_ARGUMENTS && i < arguments; i++)
        copy_object(id, word_at(record.arguments + walk->tuple_items + i * sizeof(uint64_t)));
    const uint64_t name = word_at(word_at(object + walk->object_type) + walk->type_name);
    return mix(copy_traceback(id, traceback, record.entries_left_out), (uint32_t)word_at(name));
}
