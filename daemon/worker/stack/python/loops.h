/* How far a frame's loops have come. Only sums and digests leave the worker, and none is stored. */
#pragma once

#include "worker/stack/python/references.h"

/* What lies in a frame's slot. */
enum slot_kind {
    SLOT_OTHER,
    SLOT_BLOCK, /* of a `with`, or of a loop that keeps no count */
    SLOT_GENERATOR,
    SLOT_ITERATOR,
    SLOT_ZIP,
    SLOT_ISLICE,
    SLOT_LOADER,
    SLOT_NUMBER,
};

enum slot_kind slot_kind_of(struct heap heap, uint64_t object);

/* Of an iterator, a loader or a number. */
uint64_t slot_count(struct heap heap, uint64_t object, enum slot_kind kind);

/* Grows as its `for` loops over ranges, lists and data loaders go on; 0 for none. */
uint64_t frame_loop_position(struct heap heap, const struct python_frame *frame);

/* One for each of the outermost frames. */
void frames_list_levels(struct heap heap, const struct python_frames *frames,
                        struct evidence *evidence);
