#include "cli/top/keys.h"

#include <curses.h>

#include "base/alloc.h"

#define ESCAPE 27
#define DELETE 127
#define CONTROL_L 12
#define MAX_FILTER_SIZE 128

static bool is_enter(int key)
{
    return key == '\n' || key == '\r' || key == KEY_ENTER;
}

/* Returns whether the key is one that moves. */
static bool move_within(size_t *index, size_t count, int key)
{
    const size_t last = MAX(count, 1) - 1, leap = MAX(LINES - 8, 1);
    if (key == KEY_UP || key == 'k')
        *index -= MIN(*index, 1);
    else if (key == KEY_DOWN || key == 'j')
        *index = MIN(*index + 1, last);
    else if (key == KEY_PPAGE)
        *index -= MIN(*index, leap);
    else if (key == KEY_NPAGE)
        *index = MIN(*index + leap, last);
    else if (key == KEY_HOME || key == 'g')
        *index = 0;
    else if (key == KEY_END || key == 'G')
        *index = last;
    else
        return false;
    return true;
}

static bool move_selection(struct view *view, int key)
{
    if (view->is_in_incidents)
        return move_within(&view->incident.index, view->node.incidents.count, key);
    if (!move_within(&view->process.index, view->entries.count, key))
        return false;
    const struct entry *entry = view_selected_entry(view);
    view->followed_pid = entry && view->process.index ? entry->row->pid : 0;
    return true;
}

static void erase_character(struct text *text)
{
    for (bool is_whole = false; text->length && !is_whole; text->data[text->length] = '\0')
        is_whole = (text->data[--text->length] & 0xc0) != 0x80;
}

static void on_filter_key(struct view *view, int key)
{
    struct text *filter = &view->arrangement.filter;
    if (key == ESCAPE)
        text_clear(filter);
    else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
        erase_character(filter);
    else if (key >= ' ' && key <= UINT8_MAX && filter->length < MAX_FILTER_SIZE)
        text_format(filter, "%c", key);
    else
        move_selection(view, key);
    view->is_typing = key != ESCAPE && !is_enter(key);
}

static void on_page_key(struct page *page, int key)
{
    if (key == ESCAPE || key == 'q' || key == KEY_LEFT) {
        page_close(page);
    } else if (key == 'r') {
        page->wants_fetch = page->kind == PAGE_FETCHED && !page->awaited;
    } else if (key == 'f') {
        page->shows_all_frames = !page->shows_all_frames;
        page->width = 0;
    } else {
        move_within(&page->first_line, page->lines.count, key == ' ' ? KEY_NPAGE : key);
    }
}

static void open_report(struct view *view, const char *id)
{
    if (id)
        page_open(&view->page, (struct request){.kind = REQUEST_INCIDENT, .id = string_copy(id)});
}

static void open_selected(struct view *view, bool wants_report)
{
    const struct entry *entry = view_selected_entry(view);
    const struct node_incident *incident = view_selected_incident(view);
    if (view->is_in_incidents)
        open_report(view, incident ? incident->id : NULL);
    else if (entry && wants_report)
        open_report(view, entry->row->incident_id);
    else if (entry)
        page_open(&view->page, (struct request){.kind = REQUEST_DUMP, .pid = entry->row->pid});
}

static void sort_by_next(struct view *view, size_t step)
{
    view->arrangement.sort = (view->arrangement.sort + step) % COLUMN_COUNT;
    view->arrangement.is_reversed = false;
    view->followed_pid = 0;
}

static void on_list_key(struct view *view, int key)
{
    switch (is_enter(key) ? KEY_RIGHT : key) {
    case KEY_RIGHT:
    case 'i':
        open_selected(view, key == 'i');
        break;
    case '\t':
    case KEY_BTAB:
        view->is_in_incidents = !view->is_in_incidents;
        break;
    case 's':
    case '>':
    case KEY_F(6):
        sort_by_next(view, 1);
        break;
    case '<':
        sort_by_next(view, COLUMN_COUNT - 1);
        break;
    case 'I':
        view->arrangement.is_reversed = !view->arrangement.is_reversed;
        break;
    case 'a':
        view->arrangement.is_by_process = !view->arrangement.is_by_process;
        break;
    case 't':
    case KEY_F(5):
        view->arrangement.is_tree = !view->arrangement.is_tree;
        break;
    case '/':
    case KEY_F(3):
    case KEY_F(4):
        view->is_typing = true;
        view->is_in_incidents = false;
        break;
    case ESCAPE:
        if (!TAKE(view->is_in_incidents))
            text_clear(&view->arrangement.filter);
        break;
    case 'p':
    case ' ':
        view->is_paused = !view->is_paused;
        break;
    case '?':
    case 'h':
    case KEY_F(1):
        view->page.kind = PAGE_HELP;
        break;
    case 'q':
        view->wants_quit = true;
        break;
    }
}

void keys_read(struct view *view)
{
    for (int key; !view->wants_quit && (key = getch()) != ERR;) {
        if (key == KEY_F(10)) {
            view->wants_quit = true;
        } else if (key == CONTROL_L) {
            clearok(curscr, true);
        } else if (view->page.kind != PAGE_NONE) {
            on_page_key(&view->page, key);
        } else if (view->is_typing) {
            on_filter_key(view, key);
            view_arrange(view);
        } else if (!move_selection(view, key)) {
            on_list_key(view, key);
            view_arrange(view);
        }
    }
}
