#include "cli/top/page.h"

#include "base/duration.h"
#include "cli/top/glyphs.h"
#include "cli/top/wait_chain.h"
#include "format/paint.h"

#define BRIEF_LOADS 5

static const char help[] =
    "Keys\n"
    "  arrows, j k, PgUp PgDn, Home End   move\n"
    "  Enter     open the process or the incident    Esc      go back\n"
    "  Tab       the table or incidents              i        the row's last report\n"
    "  s F6 < >  sort by another column              I        reverse the order\n"
    "  / F4      filter by any column                t F5     tree\n"
    "  a         a row for each process or job\n"
    "  p Space   pause                               q F10    quit\n"
    "  r         read an open process again          f        all of its frames\n"
    "\n"
    "States, worst first\n"
    "  DEADLOCK  a hang that is proved: it will not recover\n"
    "  HUNG      a likely hang\n"
    "  disk      a thread is stuck in uninterruptible sleep\n"
    "  waiting   for a lock or another process, or stalled with no proof of a hang\n"
    "  spinning  on a CPU, but seems to get nowhere\n"
    "  paused    stopped, traced or frozen\n"
    "  slow      a late rank, or a job that has become slower\n"
    "  working   uses a CPU, or makes steps\n"
    "  idle      has nothing to do\n"
    "\n"
    "A job's PID is the process to look at first. PROGRESS is when it last got\n"
    "anywhere. Its own line of code comes before the command. MEM is its memory.\n"
    "WAITS-FOR is the share of its time that goes to input or to other ranks.\n"
    "THR, RUN and BLK count all, running and blocked threads. WAIT is the longest\n"
    "wait that is not idle. ACTIVITY is recent use of CPU; a full bar is one CPU.\n";

void page_open(struct page *page, struct request request)
{
    page_close(page);
    *page = (struct page){PAGE_FETCHED, request, .wants_fetch = true};
}

void page_receive(struct page *page, struct fetch *answer)
{
    if (answer == page->awaited) {
        SWAP(page->answer, answer);
        page->awaited = NULL;
        page->width = 0;
    }
    if (answer)
        fetch_free(answer);
}

static void add_loads(struct text *text, const struct process *process, struct text_style style)
{
    const size_t count = MIN(process->loads.count, style.full ? SIZE_MAX : BRIEF_LOADS);
    if (!count)
        return;
    text_add(text, "\n");
    paint(text, style.colour, PAINT_STRONG, "Recent loads");
    text_add(text, "\n");
    for (size_t i = 0; i < count; i++) {
        const struct load *load = &process->loads.items[i];
        paint(text, false, PAINT_PLAIN, "  %6s ago  %s",
              duration_format(load->age_ms * MILLISECOND).text, string_or(load->library, "?"));
        text_add(text, "\n");
    }
}

/* The chain and the loads go between the report's first paragraph and its stacks. */
static void add_process(struct text *text, const struct process *process, struct text_style style)
{
    AUTO_TEXT struct text report = {0};
    report_process(&report, process, style);
    const char *gap = strstr(report.data, "\n\n");
    const size_t head = gap ? (size_t)(gap + 1 - report.data) : report.length;
    text_append(text, report.data, head);
    wait_chain_add(text, process, style);
    add_loads(text, process, style);
    text_add(text, report.data + head);
}

static void add_content(struct text *text, const struct page *page)
{
    const struct text_style style = {.colour = true, .full = page->shows_all_frames};
    if (page->kind == PAGE_HELP)
        text_add(text, help);
    else if (!page->answer)
        paint(text, true, PAINT_FAINT, "Reading...");
    else if (page->answer->problem)
        paint(text, true, PAINT_NOTE, "Cannot show it: %s", page->answer->problem);
    else if (page->request.kind == REQUEST_DUMP)
        add_process(text, &page->answer->process, style);
    else
        report_incident(text, &page->answer->incident, style);
}

void page_lay_out(struct page *page, size_t width)
{
    if (page->width == width)
        return;
    AUTO_TEXT struct text text = {0};
    add_content(&text, page);
    string_list_clear(&page->lines);
    glyphs_wrap(&page->lines, text.data, width);
    page->width = width;
}

void page_close(struct page *page)
{
    request_clear(&page->request);
    string_list_clear(&page->lines);
    if (page->answer)
        fetch_free(page->answer);
    *page = (struct page){0};
}
