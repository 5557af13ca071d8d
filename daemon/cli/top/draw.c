#include "cli/top/draw.h"

#include <curses.h>
#include <inttypes.h>

#include "cli/top/glyphs.h"
#include "cli/top/screen.h"
#include "cli/top/summary.h"
#include "cli/top/table.h"

#define HEADER_ROWS 3
#define REASON_ROWS 3
#define MIN_TABLE_ROWS 6

/* Rows of the screen. */
struct area {
    size_t top, height;
};

static struct area cut_from_bottom(struct area *area, size_t height)
{
    height = MIN(height, area->height);
    area->height -= height;
    return (struct area){area->top + area->height, height};
}

static void put(size_t row, struct text *line, enum bar bar)
{
    screen_put(row, line->data, bar);
    text_clear(line);
}

static void scroll_to(struct selection *selection, size_t count, size_t height)
{
    size_t first = MIN(selection->first_shown, selection->index);
    if (selection->index >= first + height)
        first = selection->index + 1 - height;
    selection->first_shown = MIN(first, count - MIN(count, height));
}

static void add_status(struct text *line, const struct view *view)
{
    const struct arrangement *arrangement = &view->arrangement;
    if (view->problem) {
        paint(line, true, PAINT_ALARM, "Reconnecting: %s", view->problem);
        text_add(line, "  ");
    }
    if (view->is_paused)
        paint(line, true, PAINT_NOTE, "PAUSED  ");
    if (arrangement->filter.length)
        paint(line, true, PAINT_NOTE, "filter: %s  ", arrangement->filter.data);
    if (arrangement->sort != COLUMN_STATE || arrangement->is_reversed)
        paint(line, true, PAINT_NOTE, "sorted by %s%s", columns[arrangement->sort].title,
              arrangement->is_reversed ? ", reversed" : "");
}

static void draw_header(const struct view *view)
{
    struct text line = {0};
    summary_add_host(&line, &view->node, true);
    put(0, &line, BAR_NONE);
    summary_add_counts(&line, &view->node, true);
    put(1, &line, BAR_NONE);
    add_status(&line, view);
    put(2, &line, BAR_NONE);
}

static void draw_processes(struct view *view, struct area area)
{
    if (area.height < 2)
        return;
    const struct table table = table_lay_out(&view->entries, COLS);
    struct text line = {0};
    table_add_titles(&line, &table);
    put(area.top, &line, BAR_TITLES);
    if (!view->entries.count)
        screen_put(area.top + 1, view->node.rows.count ? "No process matches." : "No processes.",
                   BAR_NONE);
    scroll_to(&view->process, view->entries.count, area.height - 1);
    for (size_t row = 1, i = view->process.first_shown;
         row < area.height && i < view->entries.count; row++, i++) {
        const bool is_selected = !view->is_in_incidents && i == view->process.index;
        table_add_entry(&line, &table, &view->entries.items[i], true);
        put(area.top + row, &line, is_selected ? BAR_SELECTED : BAR_NONE);
    }
}

/* A reason fits its column only on a very wide screen. */
static void draw_reason(const struct node_row *row, struct area area)
{
    AUTO_TEXT struct text text = {0};
    AUTO(string_list_clear) string_list lines = {0};
    paint(&text, true, PAINT_STRONG, "%" PRIu32 ":", row->pid);
    paint(&text, false, PAINT_PLAIN, " %s", row->reason);
    glyphs_wrap(&lines, text.data, COLS);
    for (size_t i = 0; i < MIN(lines.count, area.height); i++)
        screen_put(area.top + i, lines.items[i], BAR_NONE);
}

static void draw_incidents(struct view *view, struct area area)
{
    if (area.height < 2)
        return;
    const size_t count = view->node.incidents.count;
    struct text line = {0};
    summary_add_incident_titles(&line);
    put(area.top, &line, BAR_TITLES);
    if (!count)
        screen_put(area.top + 1, "No incidents since the service started.", BAR_NONE);
    scroll_to(&view->incident, count, area.height - 1);
    for (size_t row = 1, i = view->incident.first_shown; row < area.height && i < count;
         row++, i++) {
        const bool is_selected = view->is_in_incidents && i == view->incident.index;
        summary_add_incident(&line, &view->node.incidents.items[i], true);
        put(area.top + row, &line, is_selected ? BAR_SELECTED : BAR_NONE);
    }
}

static void draw_lists(struct view *view, struct area area)
{
    const size_t count = view->node.incidents.count;
    const size_t share = view->is_in_incidents ? area.height * 2 / 3 : area.height / 4;
    if ((count || view->is_in_incidents) && share >= 2)
        draw_incidents(view, cut_from_bottom(&area, MIN(MAX(count, 1) + 1, share)));
    const struct entry *entry = view_selected_entry(view);
    if (entry && entry->row->reason && !view->is_in_incidents &&
        area.height >= MIN_TABLE_ROWS + REASON_ROWS)
        draw_reason(entry->row, cut_from_bottom(&area, REASON_ROWS));
    draw_processes(view, area);
}

static void draw_page(struct page *page, struct area area)
{
    page_lay_out(page, MAX(COLS, 1));
    const size_t count = page->lines.count;
    page->first_line = MIN(page->first_line, count - MIN(count, area.height));
    for (size_t i = 0; i < area.height && page->first_line + i < count; i++)
        screen_put(area.top + i, page->lines.items[page->first_line + i], BAR_NONE);
}

static void draw_footer(const struct view *view, size_t row)
{
    const struct page *page = &view->page;
    struct text line = {0};
    if (page->kind != PAGE_NONE)
        text_format(&line, "Esc back  arrows scroll  %s%sline %zu of %zu%s",
                    page->request.kind == REQUEST_DUMP ? "r read again  " : "",
                    page->kind == PAGE_FETCHED ? "f all frames  " : "", page->first_line + 1,
                    page->lines.count, page->awaited ? "  reading" : "");
    else if (view->is_typing)
        paint(&line, false, PAINT_PLAIN, "Enter keep  Esc clear  Filter: %s_",
              string_or(view->arrangement.filter.data, ""));
    else
        text_format(&line, "Enter open  Tab %s  a %s  s sort  / filter  ? help  q quit",
                    view->is_in_incidents ? "table" : "incidents",
                    view->arrangement.is_by_process ? "jobs" : "all processes");
    put(row, &line, BAR_TITLES);
}

void draw_view(struct view *view)
{
    struct area area = {0, MAX(LINES, 1)};
    const struct area footer = cut_from_bottom(&area, 1);
    erase();
    if (view->page.kind != PAGE_NONE) {
        draw_page(&view->page, area);
    } else {
        draw_header(view);
        draw_lists(view, (struct area){HEADER_ROWS, area.height - MIN(area.height, HEADER_ROWS)});
    }
    draw_footer(view, footer.top);
    refresh();
}
