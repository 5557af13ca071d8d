#include "service/slow/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <systemd/sd-event.h>

#include "base/alloc.h"
#include "base/log.h"
#include "pool/sampler.h"
#include "sys/io.h"

/* A job can mislead its sampler, and must not keep the event loop busy through it. */
#define MAX_LINE_SIZE (512 * KIB)
#define BYTES_PER_SECOND (128 * KIB)
#define BYTES_PER_LINE 256 /* what each costs besides */

struct feed {
    struct sampler sampler;
    int fd;
    sd_event_source *reader;
    struct text unread;
    uint64_t paid_at; /* when what it has sent so far will have been within the rate */
    feed_handler handler;
    void *context;
};

/* Returns whether more may come. */
static bool read_lines(struct feed *feed)
{
    const int result = io_read_all(feed->fd, MAX_LINE_SIZE, &feed->unread);
    const uint64_t now = clock_monotonic();
    const uint64_t latest = now + 2 * MAX_LINE_SIZE * SECOND / BYTES_PER_SECOND;
    size_t used = 0;
    for (const char *end;
         feed->paid_at < latest && used < feed->unread.length &&
         (end = memchr(feed->unread.data + used, '\n', feed->unread.length - used));) {
        const size_t length = end - feed->unread.data - used;
        AUTO(timeline_clear) struct timeline timeline = {0};
        if (schema_from_text(&timeline_schema, feed->unread.data + used, length, &timeline) == 0)
            feed->handler(feed->context, &timeline);
        feed->paid_at =
            MAX(feed->paid_at, now) + (length + BYTES_PER_LINE) * SECOND / BYTES_PER_SECOND;
        used += length + 1;
    }
    AUTO_TEXT struct text all = TAKE(feed->unread);
    if (used < all.length)
        text_append(&feed->unread, all.data + used, all.length - used);
    return result == -EAGAIN && feed->paid_at < latest;
}

void feed_drain(struct feed *feed)
{
    if (feed)
        read_lines(feed);
}

static int on_readable(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                       void *context)
{
    struct feed *feed = context;
    if (!read_lines(feed))
        feed->handler(feed->context, NULL);
    return 0;
}

struct feed *feed_open(const struct parts *parts, const struct watched_process *process,
                       struct sampling sampling, feed_handler handler, void *context)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    AUTO_CLOSE int output = ends[1];
    AUTO_TEXT struct text input = {0};
    struct feed *feed = NEW(struct feed);
    *feed = (struct feed){.fd = ends[0], .handler = handler, .context = context};
    fcntl(feed->fd, F_SETFL, O_NONBLOCK);
    sampling.rules = parts->config->rules;
    sampling.tid = process->looks.program_tid;
    sampling_write(&sampling, &input);
    int result = sd_event_add_io(parts->loop, &feed->reader, feed->fd, EPOLLIN, on_readable, feed);
    if (result >= 0)
        result = sampler_start(&feed->sampler, process->pid, &input,
                               waits_describer_fd(parts->probes->waits), output);
    log_debug("sampler %d for pid %u%s: %s", feed->sampler.pid, process->pid,
              sampling.is_endless ? "" : ", once", result < 0 ? strerror(-result) : "started");
    if (result >= 0)
        return feed;
    feed_close(feed);
    return NULL;
}

void feed_close(struct feed *feed)
{
    if (!feed)
        return;
    sampler_end(&feed->sampler);
    sd_event_source_disable_unref(feed->reader);
    close(feed->fd);
    text_clear(&feed->unread);
    free(feed);
}

uint64_t feed_cpu_time(const struct feed *feed)
{
    return feed && !sampler_has_ended(&feed->sampler) ? clock_cpu_of(feed->sampler.pid) : 0;
}
