#include "service/crash/caught_deaths.h"

#include "base/clock.h"

#define MAX_WHOLE_PER_USER 32
#define MAX_WHOLE 64
#define MAX_HELD 4096
#define TIME_TO_REPORT MINUTE

void caught_deaths_hold(struct caught_deaths *caught, struct death *death)
{
    size_t whole = 0, users = 0;
    VEC_FOREACH(held, &caught->held) {
        const bool is_whole = (*held)->records.length > sizeof(death->head);
        whole += is_whole;
        users += is_whole && death_uid(*held) == death_uid(death);
    }
    /* The first to fail matter most. A later one can still be reported, without its stack. */
    if (whole >= MAX_WHOLE || users >= MAX_WHOLE_PER_USER) {
        text_clear(&death->records);
        text_append(&death->records, &death->head, sizeof(death->head));
    }
    if (caught->held.count == MAX_HELD) {
        death_free(caught->held.items[0]);
        VEC_REMOVE(&caught->held, 0);
    }
    VEC_PUSH(&caught->held, death);
}

struct death *caught_deaths_take(struct caught_deaths *caught, uint32_t pid)
{
    for (size_t i = 0; i < caught->held.count; i++) {
        struct death *death = caught->held.items[i];
        if (death->head.process.sample.header.pid == pid) {
            VEC_REMOVE(&caught->held, i);
            return death;
        }
    }
    return NULL;
}

void caught_deaths_expire(struct caught_deaths *caught, uint64_t now)
{
    while (caught->held.count && caught->held.items[0]->latest_record_at + TIME_TO_REPORT <= now) {
        death_free(caught->held.items[0]);
        VEC_REMOVE(&caught->held, 0);
    }
    if (!caught->held.count)
        VEC_FREE(&caught->held);
}
