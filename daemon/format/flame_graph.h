/* A profile's stacks for people and for other tools. */
#pragma once

#include "base/text.h"
#include "model/profile.h"

/* One SVG file, with the processes side by side and the outermost frames at the top. */
void flame_graph_draw(struct text *svg, const struct profile *profile);

/* A line for each stack: its frames with semicolons between, a space, and its samples. */
void flame_graph_fold(struct text *text, const struct profile *profile);
