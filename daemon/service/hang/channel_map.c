#include "service/hang/channel_map.h"

#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "channel_records.h"

#define MAX_PEERS 1024
/* What the handshake of a ZeroMQ socket that can send a request takes at least. */
#define GREETING_BYTES 104

struct request {
    void (*ready)(void *context);
    void *context;
    bool is_served; /* by the listing under way */
};

typedef VEC(struct channel_record) record_list;

struct channel_map {
    const struct probes *probes;
    struct blocking_calls *calls;
    VEC(struct request) requests;
    bool is_listing;
    uint64_t tick;                     /* of the kernel's clock */
    record_list by_descriptor, by_key; /* the thread's while it lists */
};

static int compare_descriptors(const void *left, const void *right)
{
    const struct channel_record *a = left, *b = right;
    return COMPARE(a->header.pid, b->header.pid) ?: COMPARE(a->fd, b->fd);
}

static int compare_keys(const void *left, const void *right)
{
    const struct channel_record *a = left, *b = right;
    return COMPARE(a->key, b->key) ?: compare_descriptors(a, b);
}

static void list(void *context)
{
    struct channel_map *map = context;
    AUTO_TEXT struct text text = {0};
    channels_list(map->probes->channels, &text);
    struct cursor cursor = cursor_over(text.data, text.length);
    for (struct record record; record_next(&cursor, &record);) {
        const struct channel_record end = RECORD_AS(channel_record, &record);
        VEC_PUSH(&map->by_descriptor, end);
        VEC_PUSH(&map->by_key, end);
    }
    VEC_SORT(&map->by_descriptor, compare_descriptors);
    VEC_SORT(&map->by_key, compare_keys);
}

static void start_listing(struct channel_map *map);

static void on_listed(void *context)
{
    struct channel_map *map = context;
    while (map->requests.count && map->requests.items->is_served) {
        const struct request request = *map->requests.items;
        VEC_REMOVE(&map->requests, 0);
        request.ready(request.context);
    }
    VEC_FREE(&map->by_descriptor);
    VEC_FREE(&map->by_key);
    map->is_listing = false;
    start_listing(map);
}

static void start_listing(struct channel_map *map)
{
    if (map->is_listing || !map->requests.count)
        return;
    VEC_FOREACH(request, &map->requests)
        request->is_served = true;
    map->is_listing = true;
    blocking_calls_run(map->calls, list, on_listed, map);
}

void channel_map_request(struct channel_map *map, void (*ready)(void *context), void *context)
{
    VEC_PUSH(&map->requests, (struct request){ready, context});
    start_listing(map);
}

void channel_map_cancel(struct channel_map *map, const void *context)
{
    for (size_t i = map->requests.count; i-- > 0;)
        if (map->requests.items[i].context == context)
            VEC_REMOVE(&map->requests, i);
}

/* A named pipe has a path like any file. */
bool channel_needs_map(const struct channel *channel)
{
    return channel->kind == CHANNEL_OTHER;
}

static const struct channel_record *first_with_key(const struct channel_map *map, uint64_t key)
{
    const size_t at = VEC_COUNT_BEFORE(&map->by_key, each, each->key < key);
    return key && at < map->by_key.count && map->by_key.items[at].key == key
               ? &map->by_key.items[at]
               : NULL;
}

static enum channel_kind kind_of(const struct channel_map *map, const struct channel_record *own)
{
    if (own->kind == END_OF_PIPE)
        return CHANNEL_PIPE;
    if (own->kind == END_LISTENING || own->kind == END_OF_DATAGRAMS)
        return CHANNEL_SOURCE;
    return own->kind == END_ACCEPTED || first_with_key(map, own->listener_key) ? CHANNEL_ACCEPTED
                                                                               : CHANNEL_CLIENT;
}

/* A connection has no other end until its server has accepted it. */
static void add_peers(const struct channel_map *map, const struct channel_record *own,
                      struct channel *channel, size_t *budget)
{
    const uint64_t key = first_with_key(map, own->peer_key) ? own->peer_key : own->server_key;
    for (const struct channel_record *end = first_with_key(map, key);
         end && end < VEC_END(&map->by_key) && end->key == key &&
         channel->peers.count < MAX_PEERS && *budget;
         end++, --*budget)
        if ((channel->writes ? end->can_read : end->can_write) &&
            !(channel->peers.count && VEC_END(&channel->peers)[-1].id == end->header.pid))
            VEC_PUSH(&channel->peers, (struct id){end->header.pid});
}

struct traffic channel_map_resolve(const struct channel_map *map, uint32_t pid,
                                   struct thread *thread, size_t *budget)
{
    struct traffic traffic = {0};
    VEC_FOREACH(channel, &thread->evidence.channels) {
        const struct channel_record wanted = {.header.pid = pid, .fd = channel->fd};
        const struct channel_record *own =
            VEC_SEARCH(&map->by_descriptor, &wanted, compare_descriptors);
        if (!own)
            continue;
        channel->kind = kind_of(map, own);
        channel->has_sent = own->bytes_sent;
        channel->has_only_greeted =
            channel->kind == CHANNEL_CLIENT && own->bytes_sent && own->bytes_sent < GREETING_BYTES;
        channel->silent_ms =
            channel->kind == CHANNEL_ACCEPTED ? own->silent_ticks * map->tick / MILLISECOND : 0;
        channel->is_unanswered = channel->kind == CHANNEL_ACCEPTED && own->is_unanswered;
        if (channel->kind != CHANNEL_SOURCE)
            add_peers(map, own, channel, budget);
        if (own->kind == END_OF_CONNECTION && own->listener_key) {
            traffic.sockets += own->key;
            traffic.bytes += own->bytes;
        }
    }
    return traffic;
}

struct clients channel_map_find_clients(const struct channel_map *map, uint32_t pid,
                                        uint64_t patience)
{
    const record_list *ends = &map->by_descriptor;
    struct clients clients = {0};
    for (size_t i = VEC_COUNT_BEFORE(ends, each, each->header.pid < pid);
         i < ends->count && ends->items[i].header.pid == pid; i++) {
        const struct channel_record *own = &ends->items[i];
        if (own->kind == END_LISTENING)
            clients.listeners += own->key;
        else if (own->silent_ticks * map->tick >= patience && kind_of(map, own) == CHANNEL_ACCEPTED)
            clients.silent += hash_number(own->key, own->is_unanswered ? own->bytes : 0);
    }
    return clients;
}

/* The standard descriptors lead to a terminal or a log, which every job has. */
void channel_map_list_peers(const struct channel_map *map, uint32_t pid, id_list *pids)
{
    const record_list *ends = &map->by_descriptor;
    for (size_t i = VEC_COUNT_BEFORE(ends, each, each->header.pid < pid);
         i < ends->count && ends->items[i].header.pid == pid && pids->count < MAX_PEERS; i++) {
        const struct channel_record *own = &ends->items[i];
        const struct channel_record *peer =
            own->fd > STDERR_FILENO && (own->kind == END_OF_CONNECTION || own->kind == END_ACCEPTED)
                ? first_with_key(map, own->peer_key)
                : NULL;
        if (peer)
            id_list_add(pids, peer->header.pid);
    }
}

struct channel_map *channel_map_new(const struct probes *probes, struct blocking_calls *calls)
{
    struct channel_map *map = NEW(struct channel_map);
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    *map = (struct channel_map){probes, calls, .tick = tick.tv_nsec / 1000};
    return map;
}

void channel_map_free(struct channel_map *map)
{
    VEC_FREE(&map->requests);
    VEC_FREE(&map->by_descriptor);
    VEC_FREE(&map->by_key);
    free(map);
}
