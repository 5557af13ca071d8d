#include "cli/top/live.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/top/draw.h"
#include "cli/top/keys.h"
#include "cli/top/names.h"
#include "cli/top/screen.h"

#define REFRESH_INTERVAL SECOND
#define NAMES_INTERVAL (50 * MILLISECOND)

struct live {
    const char *socket_path;
    int answers[2]; /* a pipe that stays open, since a fetch may outlive the view */
    bool awaits_node;
    uint64_t refresh_at;
    struct view view;
};

static void start_fetches(struct live *live)
{
    struct page *page = &live->view.page;
    if (TAKE(page->wants_fetch)) {
        struct request request;
        schema_copy(&request_schema, &page->request, &request);
        page->awaited = fetch_start(live->socket_path, request, live->answers[1]);
    }
    if (clock_monotonic() < live->refresh_at)
        return;
    live->refresh_at = clock_monotonic() + REFRESH_INTERVAL;
    if (live->awaits_node) {
        string_replace(&live->view.problem, string_copy("the service is slow to answer"));
    } else if (!live->view.is_paused) {
        fetch_start(live->socket_path, (struct request){.kind = REQUEST_NODE}, live->answers[1]);
        live->awaits_node = true;
    }
}

static void receive(struct live *live)
{
    struct fetch *fetch;
    if (read(live->answers[0], &fetch, sizeof(fetch)) != sizeof(fetch))
        return;
    if (fetch->request.kind != REQUEST_NODE) {
        page_receive(&live->view.page, fetch);
        return;
    }
    live->awaits_node = false;
    string_replace(&live->view.problem, TAKE(fetch->problem));
    if (!live->view.problem && !live->view.is_paused)
        view_set_node(&live->view, TAKE(fetch->node));
    fetch_free(fetch);
}

static int patience_ms(const struct live *live, bool awaits_names)
{
    const uint64_t left = live->refresh_at - MIN(live->refresh_at, clock_monotonic());
    return (int)howmany(awaits_names ? MIN(left, NAMES_INTERVAL) : left, MILLISECOND);
}

static void loop(struct live *live, int signal_fd)
{
    while (!live->view.wants_quit) {
        start_fetches(live);
        const bool awaits_names = names_are_coming();
        if (!awaits_names)
            view_arrange(&live->view);
        screen_follow_size();
        draw_view(&live->view);
        enum {
            KEYS,
            ANSWERS,
            SIGNALS
        };
        struct pollfd ready[] = {
            {STDIN_FILENO, POLLIN}, {live->answers[0], POLLIN}, {signal_fd, POLLIN}};
        poll(ready, ARRAY_SIZE(ready), patience_ms(live, awaits_names));
        if (ready[KEYS].revents & ~POLLIN || ready[SIGNALS].revents)
            return;
        /* Keys first: they were meant for what is on the screen. */
        keys_read(&live->view);
        if (ready[ANSWERS].revents)
            receive(live);
    }
}

int live_run(const char *socket_path, struct node first, bool is_by_process, bool colour)
{
    struct live live = {socket_path, .refresh_at = clock_monotonic() + REFRESH_INTERVAL,
                        .view.arrangement = {.sort = COLUMN_STATE, .is_by_process = is_by_process}};
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t blocked, before;
    sigemptyset(&blocked);
    ARRAY_FOREACH(ending, endings)
        sigaddset(&blocked, *ending);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    view_set_node(&live.view, first);

    AUTO_CLOSE int signal_fd = signalfd(-1, &blocked, SFD_CLOEXEC);
    const int result = signal_fd < 0 || pipe2(live.answers, O_CLOEXEC) < 0
                           ? log_failure(errno, "cannot start the live view: %m")
                           : screen_open(colour);
    if (result == 0) {
        loop(&live, signal_fd);
        screen_close();
    }
    view_clear(&live.view);
    /* The signal is still pending. The handler of ncurses would hide it from the exit status. */
    ARRAY_FOREACH(ending, endings)
        signal(*ending, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}
