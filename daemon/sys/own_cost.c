#include "sys/own_cost.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "record.h"
#include "sys/io.h"

#define COST_WINDOW (10 * SECOND)

static uint64_t cpu_used(void)
{
    uint64_t total = 0;
    static const int whose[] = {RUSAGE_SELF, RUSAGE_CHILDREN};
    ARRAY_FOREACH(who, whose) {
        struct rusage usage;
        getrusage(*who, &usage);
        total += (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND + usage.ru_utime.tv_usec +
                 usage.ru_stime.tv_usec;
    }
    return total;
}

bool own_cost_is_due(const struct own_cost *cost, uint64_t now)
{
    return !cost->measured_at || now >= cost->measured_at + COST_WINDOW;
}

/* A child that has just ended counts in neither sum. */
void own_cost_update(struct own_cost *cost, uint64_t unreaped, uint64_t now)
{
    const uint64_t used = MAX(cpu_used() + unreaped, cost->cpu_used);
    if (cost->measured_at)
        cost->cpu_ppm = (used - cost->cpu_used) * 1000000 / (now - cost->measured_at);
    cost->cpu_used = used;
    cost->measured_at = now;
}

uint64_t own_memory_kib(void)
{
    AUTO_TEXT struct text sizes = {0};
    io_read_file(AT_FDCWD, "/proc/self/statm", KIB, &sizes);
    const char *resident = sizes.data ? strchr(sizes.data, ' ') : NULL;
    /* The ring is mapped twice over, and there only once. */
    const uint64_t bytes = resident ? strtoull(resident, NULL, 10) * getpagesize() : 0;
    return (bytes > 2ULL * EVENT_RING_SIZE ? bytes - EVENT_RING_SIZE : bytes) / KIB;
}
