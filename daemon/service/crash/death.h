/* One process that a signal has ended, or that has exited with an error, from its first record to
 * its incident. */
#pragma once

#include "death_records.h"
#include "service/files/pinned_files.h"
#include "service/process/identities.h"
#include "service/process/parts.h"
#include "service/publish/publisher.h"

static inline bool is_our_own_signal(const struct parts *parts, const struct signal_facts *signal)
{
    return parts->ender_pid && signal->sender_pid == parts->ender_pid;
}

struct death {
    struct death_record head;
    struct oom_record oom; /* zero unless the OOM killer chose it */
    struct text records;
    uint32_t thread_count;
    uint32_t repeats;  /* how many crashes it stands for, if more than itself */
    uint32_t main_pid; /* of a crash, if its own process is no main one */
    bool is_mid_storm; /* more like it are being counted */
    uint64_t latest_record_at;
    /* What the daemon knew of it, which is forgotten at its exit. */
    struct watched_process remains;
    struct process known;
    struct identity starter; /* the environment of the process that started it */
    char *owner;             /* "it is a worker of ..." */
    string_list merged;      /* the others that it stands for */
    struct process report;
    process_reports peers; /* if it may have timed out */

    /* Whether its crash, kill or exit is news. If not, it is read only for its exception. */
    bool is_news;
    bool is_news_if_rank;    /* its environment has yet to tell */
    bool may_be_of_load;     /* its first failed load is recent */
    bool may_have_raised;    /* its stderr has something like a traceback */
    bool may_have_timed_out; /* likewise */
};

struct death *death_new(const struct parts *parts, const struct death_record *head);
void death_free(struct death *death);

uint32_t death_uid(const struct death *death);
/* At most one of these three holds. None does if Python has passed on a SIGINT. */
bool death_is_crash(const struct death *death);
bool death_is_kill(const struct death *death);
bool death_is_exit(const struct death *death);
bool death_is_oom_kill(const struct death *death);

/* Publishes what it has to tell, and frees it. That can be an exception and then a crash. */
void death_publish(const struct parts *parts, struct death *death);

/* The same for one that no worker has read. `why` goes on from "the worker that reads this". */
void death_publish_unread(const struct parts *parts, struct death *death, const char *why);
