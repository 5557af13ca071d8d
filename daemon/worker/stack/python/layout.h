/* Where one version of CPython keeps what the decoder reads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "architecture.h"

#define PYTHON_VERSION(major, minor) ((major)*100 + (minor))

#define DEBUG_OFFSETS_SIZE 2048 /* more than any version has */
#define MAX_DEBUG_OFFSETS 32

/* The word at `place` in _Py_DebugOffsets is the value of the layout's member at `member`. */
struct debug_offset {
    uint16_t member, place;
};

/* Offsets in bytes. What a version lacks is 0. */
struct python_layout {
    uint16_t version;
    bool is_free_threaded;

    uint16_t runtime_head, runtime_gil;
    uint16_t interpreter_next, interpreter_threads, interpreter_modules, interpreter_gil;
    uint16_t interpreter_collector, collector_is_running; /* of garbage, from 3.9 on */
    uint16_t gil_holder, gil_locked, gil_enabled, gil_size;

    uint16_t thread_next, thread_id, thread_frame, thread_cframe;
    uint16_t cframe_frame, cframe_previous;

    uint16_t frame_previous, frame_code, frame_instruction, frame_is_entry, frame_owner;
    uint16_t generator_owner, first_shim_owner; /* values of the owner */

    uint16_t code_name, code_file, code_lines, code_first_line, code_first_traceable;
    uint16_t code_instructions;
    /* Without the GIL, each thread runs its own copy of the instructions. */
    uint16_t code_copies, frame_copy_index;

    uint16_t object_type, object_length, bytes_data;
    uint16_t string_state, string_kind_bit, ascii_data, compact_data;
    uint16_t dict_keys, type_size, type_dict_offset, type_shared_keys;

    /* For following references, from 3.7 on. */
    uint16_t frame_globals, frame_slots;
    uint16_t code_locals, code_cells, code_free, code_stack_size, code_names;
    uint16_t code_variables, frame_top, set_table;
    uint16_t generator_frame, generator_state;
    uint16_t generator_running; /* a value of the state; a finished one has a higher */
    uint16_t function_code, function_globals, function_closure, function_defaults;
    uint16_t tuple_items, list_items, type_name, type_flags, type_dict, type_bases;

    struct debug_offset debug_offsets[MAX_DEBUG_OFFSETS]; /* ended by a place of 0 */
};

/* NULL for an unknown version. */
const struct python_layout *python_layout_find(unsigned version, bool is_free_threaded);

/* Takes the interpreter's own word over the table's; false if it is not believable. */
bool python_layout_adopt(struct python_layout *layout,
                         const uint64_t debug_offsets[DEBUG_OFFSETS_SIZE / sizeof(uint64_t)]);

/* The low bits of a frame's reference to its code that are not part of the address. */
static inline uint16_t python_code_tag_mask(const struct python_layout *layout)
{
    return layout->version >= PYTHON_VERSION(3, 14) ? 3 : 0;
}

/* The tables are for x86-64. Only the GIL has anything in it that differs: two mutexes. */
static inline uint16_t python_gil_size(const struct python_layout *layout)
{
    return layout->gil_size + 2 * EXTRA_MUTEX_SIZE;
}
