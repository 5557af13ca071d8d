#include "worker/requester.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "model/records.h"

/* Reading a link in /proc/PID takes the very check of ptrace's: ids, dumpability, capabilities and
 * any LSM. Leaving uid 0 empties the effective capabilities, and coming back restores them. */
int requester_may_trace(struct cursor records, int proc_fd)
{
    struct record record;
    if (!record_find(records, RECORD_REQUESTER, &record))
        return 0;
    const struct requester_record requester = RECORD_AS(requester_record, &record);
    const gid_t own_gid = getegid();
    if (setegid(requester.gid) < 0 || seteuid(requester.uid) < 0)
        return -errno;
    char byte;
    const bool may_trace = readlinkat(proc_fd, "root", &byte, sizeof(byte)) >= 0;
    if (seteuid(0) < 0 || setegid(own_gid) < 0)
        return -errno;
    return may_trace ? 0 : -EACCES;
}
