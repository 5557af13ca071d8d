#include "cli/top/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "cli/top/background.h"
#include "model/command.h"
#include "sys/accounts.h"
#include "sys/io.h"

#define MAX_COMMAND_SIZE 1024
#define MAX_READERS 16
#define READER_PATIENCE (250 * MILLISECOND)
#define LIFETIME (30 * SECOND) /* a process can rewrite its command line */

#define USER_KEY (1ULL << 32) /* set in the key of a uid, and not in that of a pid */

struct name {
    uint64_t key;
    uint64_t version; /* changes with an exec */
    uint64_t asked_at;
    bool is_pending;
    char *text;
};

/* Static, because a stuck reader outlives any owner. */
static struct {
    pthread_mutex_t lock;
    VEC(struct name) names; /* by key */
    VEC(uint64_t) queue;
    size_t readers;
    uint64_t progress_at, swept_at;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool has_other_pids;

static char *read_command(uint32_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%" PRIu32 "/cmdline", pid);
    AUTO_TEXT struct text words = {0};
    io_read_file(AT_FDCWD, path, MAX_COMMAND_SIZE, &words);
    if (!words.length)
        return NULL;
    const size_t program = words.data[0] == '/' ? path_base_name(words.data) - words.data : 0;
    AUTO_FREE char *command = command_from_arguments(words.data + program, words.length - program);
    return string_printable(command);
}

static struct name *find_or_add(uint64_t key)
{
    const size_t place = VEC_COUNT_BEFORE(&cache.names, name, name->key < key);
    if (place < cache.names.count && cache.names.items[place].key == key)
        return &cache.names.items[place];
    return VEC_INSERT(&cache.names, place, (struct name){.key = key});
}

static void *read_queue(UNUSED void *nothing)
{
    pthread_mutex_lock(&cache.lock);
    while (cache.queue.count) {
        const uint64_t key = cache.queue.items[--cache.queue.count];
        pthread_mutex_unlock(&cache.lock);
        char *text =
            key & USER_KEY ? accounts_user_name((uint32_t)key) : read_command((uint32_t)key);
        pthread_mutex_lock(&cache.lock);
        struct name *name = find_or_add(key);
        string_replace(&name->text, text);
        name->is_pending = false;
        cache.progress_at = clock_monotonic();
    }
    cache.readers--;
    pthread_mutex_unlock(&cache.lock);
    return NULL;
}

/* Another reader takes over from one that is stuck. */
static void keep_reading(uint64_t now)
{
    if (!cache.queue.count || cache.readers == MAX_READERS ||
        (cache.readers && now < cache.progress_at + READER_PATIENCE))
        return;
    cache.readers += background_start(read_queue, NULL);
    cache.progress_at = now;
}

static void forget_unused(uint64_t now)
{
    size_t kept = 0;
    VEC_FOREACH(name, &cache.names) {
        if (name->is_pending || now < name->asked_at + 2 * LIFETIME)
            cache.names.items[kept++] = *name;
        else
            free(name->text);
    }
    cache.names.count = kept;
    cache.swept_at = now;
}

static char *look_up(uint64_t key, uint64_t version)
{
    pthread_mutex_lock(&cache.lock);
    const uint64_t now = clock_monotonic();
    if (now > cache.swept_at + LIFETIME)
        forget_unused(now);
    struct name *name = find_or_add(key);
    if (name->version != version)
        string_replace(&name->text, NULL);
    if (!name->is_pending && (name->version != version || now > name->asked_at + LIFETIME)) {
        *name = (struct name){key, version, now, .is_pending = true, .text = name->text};
        VEC_PUSH(&cache.queue, key);
    }
    keep_reading(now);
    char *text = string_copy(name->text);
    pthread_mutex_unlock(&cache.lock);
    return text;
}

void names_follow(const struct node *node)
{
    has_other_pids = node->has_other_pids;
}

char *names_command(const struct node_row *row)
{
    const uint64_t version = hash_string(hash_string(HASH_START, row->comm), row->exe);
    char *command = has_other_pids ? NULL : look_up(row->pid, version);
    return command ?: string_printable(string_or(row->comm, "?"));
}

char *names_user(uint32_t uid)
{
    return look_up(USER_KEY | uid, HASH_START) ?: string_format("%" PRIu32, uid);
}

bool names_are_coming(void)
{
    pthread_mutex_lock(&cache.lock);
    const uint64_t now = clock_monotonic();
    keep_reading(now);
    const bool are_coming = cache.readers && now < cache.progress_at + 2 * READER_PATIENCE;
    pthread_mutex_unlock(&cache.lock);
    return are_coming;
}
