#include "cli/trace/futex_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/duration.h"
#include "format/paint.h"
#include "format/stack_text.h"

#define FUTEXES_SHOWN 20

/* Waits are often far shorter than what duration_format() tells apart. */
static struct duration_text format_ns(uint64_t duration_ns)
{
    const double us = (double)duration_ns / 1000;
    struct duration_text result;
    if (us < MILLISECOND)
        snprintf(result.text, sizeof(result.text), "%.1fus", us);
    else if (us < SECOND)
        snprintf(result.text, sizeof(result.text), "%.1fms", us / MILLISECOND);
    else
        snprintf(result.text, sizeof(result.text), "%.2fs", us / SECOND);
    return result;
}

static void add_waits(struct text *text, const struct traced_futex *futex)
{
    text_format(text, ": %" PRIu64 " wait%s, %s in all, longest %s", futex->waits,
                plural(futex->waits), format_ns(futex->total_ns).text,
                format_ns(futex->longest_ns).text);
    if (futex->timeouts)
        text_format(text, ", %" PRIu64 " timed out", futex->timeouts);
    if (futex->waiting_at_start)
        text_format(text, ", %" PRIu64 " began before the trace", futex->waiting_at_start);
    if (futex->waiting_at_end)
        text_format(text, ", %" PRIu64 " still waiting", futex->waiting_at_end);
    text_add(text, "\n");
}

static void add_futex(struct text *text, const struct traced_futex *futex, struct text_style style)
{
    text_add(text, "\n");
    if (futex->symbol)
        paint(text, style.colour, PAINT_STRONG, "%s (%#" PRIx64 ")", futex->symbol, futex->address);
    else
        paint(text, style.colour, PAINT_STRONG, "futex %#" PRIx64, futex->address);
    add_waits(text, futex);
    if (futex->wakes)
        paint(text, style.colour, PAINT_PLAIN, "  %" PRIu64 " wake%s, the last by thread %u (%s)",
              futex->wakes, plural(futex->wakes), futex->last_waker_tid,
              string_or(futex->last_waker_name, ""));
    else
        text_add(text, "  no thread of this process woke it");
    text_add(text, "\n");
    if (!futex->waiter_tid)
        return;
    paint(text, style.colour, PAINT_PLAIN, "  thread %u (%s) waited in", futex->waiter_tid,
          string_or(futex->waiter_name, ""));
    text_add(text, "\n");
    report_stack(text, &futex->stack, style, !style.full);
}

void report_futexes(struct text *text, const struct futex_report *report, struct text_style style)
{
    const size_t count = report->futexes.count;
    const size_t shown = style.full ? count : MIN(count, FUTEXES_SHOWN);
    paint(text, style.colour, PAINT_STRONG, "%s, pid %u: waited for %zu futex%s in %s",
          string_or(report->comm, ""), report->pid, count, count == 1 ? "" : "es",
          format_ns(report->duration_ns).text);
    text_add(text, "\n");
    VEC_FOREACH(remark, &report->remarks) {
        paint(text, style.colour, PAINT_NOTE, "Note: %s", *remark);
        text_add(text, "\n");
    }
    for (size_t i = 0; i < shown; i++)
        add_futex(text, &report->futexes.items[i], style);
    if (shown < count)
        text_format(text, "\n%zu more, which --full shows\n", count - shown);
}
