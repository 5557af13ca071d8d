/* What NCCL's kernels would do. A collective ends when all ranks have reached one of the same kind
 * and size, and a send ends with its receive. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "parts.h"

#define MAX_PAYLOAD 65536
#define MAX_ANNOUNCED 256

struct offer {
    enum transfer_kind kind;
    size_t bytes;
    char payload[MAX_PAYLOAD];
};

struct seat {
    _Atomic uint64_t entered, sends[MAX_RANKS], receives[MAX_RANKS];
    struct offer offers[2]; /* no rank gets more than one collective ahead */
};

/* A file that the ranks of a communicator share. */
struct board {
    struct seat seats[MAX_RANKS];
};

static __thread struct transfer announced[MAX_ANNOUNCED];
static __thread int announced_count;

struct link *new_link(uint64_t key, int rank, int size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/board-%016" PRIx64, getenv("FAKE_GPU_FOLDER"), key);
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (size > MAX_RANKS || fd < 0 || ftruncate(fd, sizeof(struct board)))
        abort();
    struct board *board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (board == MAP_FAILED)
        abort();
    close(fd);
    struct link *link = malloc(sizeof(*link));
    *link = (struct link){board, rank, size};
    return link;
}

void announce(struct transfer transfer)
{
    if (announced_count == MAX_ANNOUNCED)
        abort();
    announced[announced_count++] = transfer;
}

/* The sends and receives of one kernel run side by side, so all are posted before any waits. */
void queue_announced(struct stream *stream)
{
    const struct transfer *end = announced + announced_count;
    for (const struct transfer *each = announced; each < end; each++)
        queue(stream, (struct work){each->kind < SEND ? COLLECTIVE : POST, .transfer = *each});
    for (const struct transfer *each = announced; each < end; each++)
        if (each->kind >= SEND)
            queue(stream, (struct work){MATCH, .transfer = *each});
    announced_count = 0;
}

static uint64_t enter(const struct transfer *what)
{
    struct link *link = what->link;
    const uint64_t number = ++link->collectives;
    struct seat *own = &link->board->seats[link->rank];
    struct offer *offer = &own->offers[number % 2];
    offer->kind = what->kind;
    offer->bytes = what->bytes;
    if (what->from && what->bytes <= MAX_PAYLOAD)
        memcpy(offer->payload, what->from, what->bytes);
    if (number != (uint64_t)setting("FAKE_GPU_LOSE"))
        own->entered = number;
    return number;
}

/* Small broadcasts and gathers carry their data, which DDP checks. Nothing is summed. */
static void deliver(const struct transfer *what, uint64_t number)
{
    const struct seat *seats = what->link->board->seats;
    if (what->bytes > MAX_PAYLOAD)
        return;
    if (what->kind == BROADCAST)
        memcpy(what->to, seats[what->peer].offers[number % 2].payload, what->bytes);
    for (int rank = 0; what->kind == ALL_GATHER && rank < what->link->size; rank++)
        memcpy((char *)what->to + rank * what->bytes, seats[rank].offers[number % 2].payload,
               what->bytes);
}

static bool try_collective(struct work *work)
{
    const struct transfer *what = &work->transfer;
    work->number = work->number ?: enter(what);
    for (int rank = 0; rank < what->link->size; rank++) {
        const struct seat *seat = &what->link->board->seats[rank];
        const struct offer *offer = &seat->offers[work->number % 2];
        if (seat->entered < work->number || offer->kind != what->kind ||
            offer->bytes != what->bytes)
            return false;
    }
    deliver(what, work->number);
    return true;
}

static bool try_point_to_point(const struct work *work)
{
    const struct transfer *what = &work->transfer;
    struct seat *own = &what->link->board->seats[what->link->rank];
    const struct seat *peer = &what->link->board->seats[what->peer];
    _Atomic uint64_t *posted = &(what->kind == SEND ? own->sends : own->receives)[what->peer];
    if (work->kind == MATCH)
        return (what->kind == SEND ? peer->receives : peer->sends)[what->link->rank] >= *posted;
    ++*posted;
    return true;
}

bool try_transfer(struct work *work)
{
    if (work->transfer.link->is_aborted)
        return true;
    return work->kind == COLLECTIVE ? try_collective(work) : try_point_to_point(work);
}
