/* What BPF must know to copy a dying interpreter's frames: the offsets of the pointers to follow,
 * and how much of each object the decoder will read. */
#pragma once

#include <stdint.h>

#define PYTHON_NO_FIELD 0xffff
#define PYTHON_MAX_NAME_BYTES 1024 /* the decoder reads no more of a string's characters */
#define PYTHON_MAX_LINE_TABLE_BYTES 65536

struct python_walk {
    /* The variable that points to the first interpreter lies at this distance from where the
     * file's offset 0 would be, going by its executable mapping: start - offset + head. */
    int64_t head;
    /* More globals that the decoder reads, such as the GIL, placed in the same way. */
    int64_t globals;
    uint16_t globals_size;

    uint16_t interpreter_next, interpreter_threads;
    /* A pointer in the interpreter to its GIL, of which gil_size bytes are read. */
    uint16_t interpreter_gil, gil_size;

    uint16_t thread_next, thread_id, thread_frame, thread_size;
    /* Where thread_frame points to a _PyCFrame, the frame's offset in that. */
    uint16_t cframe_frame;

    uint16_t frame_previous, frame_code, frame_size;
    uint16_t code_tag_mask; /* low bits of frame_code that are not part of the address */

    uint16_t code_name, code_file, code_lines, code_size;

    /* Strings and bytes both keep their length here. */
    uint16_t object_length;
    uint16_t string_header_size; /* the largest */
    uint16_t ascii_header_size;
    uint16_t bytes_header_size;

    /* Without the GIL, a frame runs the copy of its code's instructions that has its 32-bit index.
     * code_copies points to the array of them, in which one word of length comes first. */
    uint16_t code_copies, frame_copy_index;
};
