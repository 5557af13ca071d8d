/* Sits before the real libnccl.so.2, and tells the driver what NCCL's kernels would have done.
 * Each function ends in a jump to the real one, so it leaves no frame in a stack. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"
#include "linked_in.h"

#define MAX_COMMUNICATORS 64
#define REAL(name) ((__typeof__(&name))real(#name))

struct id {
    uint64_t words[16];
};

int ncclCommCount(void *comm, int *size);
int ncclCommUserRank(void *comm, int *rank);

struct communicator {
    void **result, *handle; /* where NCCL puts it, and itself once it is used */
    uint64_t key, splits;
    struct link *link;
};

static struct communicator communicators[MAX_COMMUNICATORS];
static _Atomic int communicator_count;
static void *library;

/* Makes NCCL's own runtime jump to the fake, in this process's memory only. */
static void open_library(void)
{
    struct link_map *map;
    const int memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
    library = dlopen("libnccl.so.2", RTLD_LAZY);
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map))
        abort();
    for (const struct linked_function *each = linked_in; each->name; each++) {
        /* movabs $fake,%rax; jmp *%rax */
        unsigned char jump[12] = {0x48, 0xb8, [10] = 0xff, 0xe0};
        const void *fake = dlsym(RTLD_DEFAULT, each->name);
        memcpy(jump + 2, &fake, sizeof(fake));
        if (fake && pwrite(memory, jump, sizeof(jump), map->l_addr + each->offset) < 0)
            abort();
    }
    close(memory);
}

static void *real(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return dlsym(library, name);
}

static uint64_t mix(uint64_t key, uint64_t more)
{
    return (key ^ key >> 29 ^ more) * 0x9e3779b97f4a7c15;
}

static void expect(void **result, uint64_t key)
{
    if (communicator_count == MAX_COMMUNICATORS)
        abort();
    communicators[communicator_count++] = (struct communicator){result, NULL, key};
}

static __attribute__((noinline)) void expect_by_id(void **result, struct id id)
{
    uint64_t key = 0;
    for (size_t i = 0; i < COUNT_OF(id.words); i++)
        key = mix(key, id.words[i]);
    expect(result, key);
}

static struct communicator *find(void *handle)
{
    for (struct communicator *each = communicators + communicator_count; each-- > communicators;)
        if ((each->handle ?: *each->result) == handle) {
            each->handle = handle;
            return each;
        }
    return NULL;
}

static __attribute__((noinline)) void note(enum transfer_kind kind, void *comm, const void *from,
                                           void *to, size_t count, int type, int peer)
{
    /* By ncclDataType_t. */
    static const int sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    struct communicator *own = find(comm);
    if (!own)
        abort();
    if (!own->link) {
        int rank, size;
        REAL(ncclCommUserRank)(comm, &rank);
        REAL(ncclCommCount)(comm, &size);
        own->link = driver.new_link(own->key, rank, size);
    }
    /* NCCL launches no kernel for these. */
    if (own->link->size > 1 && (count || kind >= SEND))
        driver.announce((struct transfer){kind, own->link, from, to, count * sizes[type], peer});
}

/* It is here so that NCCL is redirected before its first use of CUDA. */
int ncclGetUniqueId(struct id *id)
{
    return REAL(ncclGetUniqueId)(id);
}

int ncclCommInitRank(void **result, int size, struct id id, int rank)
{
    expect_by_id(result, id);
    return REAL(ncclCommInitRank)(result, size, id, rank);
}

int ncclCommInitRankConfig(void **result, int size, struct id id, int rank, void *config)
{
    expect_by_id(result, id);
    return REAL(ncclCommInitRankConfig)(result, size, id, rank, config);
}

int ncclCommSplit(void *comm, int color, int order, void **result, void *config)
{
    struct communicator *parent = find(comm);
    if (!parent)
        abort();
    expect(result, mix(mix(parent->key, ++parent->splits), color));
    return REAL(ncclCommSplit)(comm, color, order, result, config);
}

int ncclCommAbort(void *comm)
{
    struct communicator *own = find(comm);
    if (own && own->link)
        own->link->is_aborted = true;
    return REAL(ncclCommAbort)(comm);
}

int ncclAllReduce(const void *from, void *to, size_t count, int type, int how, void *comm,
                  void *stream)
{
    note(ALL_REDUCE, comm, from, to, count, type, 0);
    return REAL(ncclAllReduce)(from, to, count, type, how, comm, stream);
}

int ncclReduce(const void *from, void *to, size_t count, int type, int how, int root, void *comm,
               void *stream)
{
    note(REDUCE, comm, from, to, count, type, root);
    return REAL(ncclReduce)(from, to, count, type, how, root, comm, stream);
}

int ncclReduceScatter(const void *from, void *to, size_t count, int type, int how, void *comm,
                      void *stream)
{
    note(REDUCE_SCATTER, comm, from, to, count, type, 0);
    return REAL(ncclReduceScatter)(from, to, count, type, how, comm, stream);
}

int ncclAllGather(const void *from, void *to, size_t count, int type, void *comm, void *stream)
{
    note(ALL_GATHER, comm, from, to, count, type, 0);
    return REAL(ncclAllGather)(from, to, count, type, comm, stream);
}

int ncclBroadcast(const void *from, void *to, size_t count, int type, int root, void *comm,
                  void *stream)
{
    note(BROADCAST, comm, from, to, count, type, root);
    return REAL(ncclBroadcast)(from, to, count, type, root, comm, stream);
}

int ncclBcast(void *buffer, size_t count, int type, int root, void *comm, void *stream)
{
    return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

int ncclSend(const void *from, size_t count, int type, int peer, void *comm, void *stream)
{
    note(SEND, comm, from, NULL, count, type, peer);
    return REAL(ncclSend)(from, count, type, peer, comm, stream);
}

int ncclRecv(void *to, size_t count, int type, int peer, void *comm, void *stream)
{
    note(RECEIVE, comm, NULL, to, count, type, peer);
    return REAL(ncclRecv)(to, count, type, peer, comm, stream);
}
