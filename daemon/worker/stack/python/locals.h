/* The variables of a frame, for `mlmon dump --locals`. */
#pragma once

#include "worker/stack/python/frames.h"

/* Adds them to a frame that has its name, if it is of the job's own code. */
void frame_read_locals(struct heap heap, struct python_frame *frame);
