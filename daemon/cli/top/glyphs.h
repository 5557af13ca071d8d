/* Measures, cuts and wraps painted text (format/paint.h) by the cells that it takes on a terminal.
 */
#pragma once

#include <wchar.h>

#include "base/text.h"
#include "base/vec.h"

struct glyph {
    wchar_t character; /* an ASCII stand-in if the locale lacks it */
    size_t width;
    const char *escape; /* where the escape that paints it starts, or NULL */
};

/* Reads the next glyph into `glyph`, which starts zeroed. Returns false at the end. */
bool glyph_next(const char **text, struct glyph *glyph);

size_t glyphs_width(const char *text);

/* Adds `string` in the locale's terms, with "~" as its last cell if it is wider than `width`.
 * Returns the cells used. */
size_t glyphs_add(struct text *text, const char *string, size_t width);

/* Appends the lines of `text`, broken between words so that none is wider than `width`. */
void glyphs_wrap(string_list *lines, const char *text, size_t width);
