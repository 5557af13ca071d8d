/* Pairs the ends of the node's pipes and sockets. */
#pragma once

#include "model/process.h"
#include "probe/probes.h"
#include "service/process/table.h"
#include "sys/blocking_calls.h"

struct channel_map;

struct channel_map *channel_map_new(const struct probes *probes, struct blocking_calls *calls);
/* Only once the blocking calls are closed. */
void channel_map_free(struct channel_map *map);

/* Calls `ready` after a listing that begins later than this call. One serves all who wait. */
void channel_map_request(struct channel_map *map, void (*ready)(void *context), void *context);
void channel_map_cancel(struct channel_map *map, const void *context);

bool channel_needs_map(const struct channel *channel);

/* Digests of a thread's TCP sockets: which they are, and how much has passed through them. */
struct traffic {
    uint64_t sockets, bytes;
};

/* Only from within `ready`. Sets the kind and the peers of the thread's channels, and takes
 * each end that it visits from `budget`. */
struct traffic channel_map_resolve(const struct channel_map *map, uint32_t pid,
                                   struct thread *thread, size_t *budget);

/* Likewise. Finds the connections on which nothing has passed for `patience`. */
struct clients channel_map_find_clients(const struct channel_map *map, uint32_t pid,
                                        uint64_t patience);

/* Likewise. Adds the processes that this one has a connection to. */
void channel_map_list_peers(const struct channel_map *map, uint32_t pid, id_list *pids);
