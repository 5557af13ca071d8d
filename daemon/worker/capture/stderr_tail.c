#include "worker/capture/stderr_tail.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/records.h"
#include "model/secrets.h"
#include "worker/capture/files.h"
#include "worker/capture/patience.h"

#define TAIL_BYTES 8192
#define MAX_LINES 20
#define MAX_LINE_BYTES 400

struct reading {
    struct mapping_record file;
    struct file_sources sources;
    int own_fds;
    string_list lines;
    const char *problem;
};

/* A log may have grown since, so its size and time cannot identify it. Overlayfs and btrfs show
 * another device than BPF saw, so that is compared only outside the job's own root: there a job
 * could otherwise name a file that it cannot reach, by making one with the same inode number. */
static int open_same_file(const struct reading *reading, size_t root, const char *path)
{
    const struct file_key *key = &reading->file.file;
    const struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                                 .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
    AUTO_CLOSE int handle =
        (int)syscall(__NR_openat2, reading->sources.roots[root], path, &how, sizeof(how));
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0)
        return -errno;
    const bool is_own_root = root == 0 && reading->sources.has_own_root;
    if (status.st_ino != key->inode || (uint64_t)status.st_size < key->size ||
        (!is_own_root && device_number(major(status.st_dev), minor(status.st_dev)) != key->device))
        return -ESTALE;
    return file_reopen(reading->own_fds, handle);
}

/* Python's faulthandler repeats the stacks, at a length that would push out the job's own words. */
static bool is_stack_dump(const char *line)
{
    return string_matches(line, "*(most recent call first):|  File \"*\", line *[0-9?] in *|"
                                "  Binary file \"*|  <no Python frame>|  Garbage-collecting|  ...|"
                                "Extension modules: *");
}

static void read_lines_before(int fd, uint64_t end, string_list *lines)
{
    char bytes[TAIL_BYTES + 1];
    const uint64_t start = end - MIN(end, TAIL_BYTES);
    const ssize_t size = pread(fd, bytes, end - start, (off_t)start);
    /* A progress bar ends its lines with a carriage return. */
    for (ssize_t i = 0; i < size; i++)
        if (bytes[i] == '\r' || bytes[i] == '\0')
            bytes[i] = '\n';
    bytes[MAX(size, 0)] = '\0';

    char *first = start ? strchr(bytes, '\n') : NULL, *rest;
    if (!first || !first[1])
        first = bytes;
    for (char *line = strtok_r(first, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (is_stack_dump(line))
            continue;
        if (lines->count == MAX_LINES) {
            free(lines->items[0]);
            VEC_REMOVE(lines, 0);
        }
        AUTO_FREE char *masked = secrets_mask(line);
        VEC_PUSH(lines, string_shorten(masked, MAX_LINE_BYTES));
    }
}

static void read_tail(void *context)
{
    struct reading *reading = context;
    const struct mapping_record *file = &reading->file;
    AUTO_FREE char *path = mapping_record_path(file);
    AUTO_CLOSE int fd = -ENOENT;
    for (size_t i = 0;
         fd < 0 && !(file->flags & MAPPING_DELETED) && i < reading->sources.root_count; i++)
        fd = open_same_file(reading, i, path);
    if (fd >= 0)
        read_lines_before(fd, MIN(file->offset, file->file.size), &reading->lines);
    else
        reading->problem =
            fd == -EACCES ? "is not readable by the job's user" : "is no longer at its path";
}

void stderr_tail_capture(struct cursor records, const struct file_sources *sources, int own_fds,
                         struct snapshot *snapshot)
{
    struct reading reading = {.sources = *sources, .own_fds = own_fds};
    for (struct record record; record_next(&records, &record);)
        if (record.header.type == RECORD_DEATH_STDERR)
            reading.file = RECORD_AS(mapping_record, &record);
    AUTO_FREE char *path = mapping_record_path(&reading.file);
    /* At position 0 nothing was written, and what the file holds is an earlier run's. */
    if (!path || !reading.file.offset)
        return;

    if (!patience_run(reading.file.file.device, read_tail, &reading, sizeof(reading)))
        reading.problem = FILE_IS_SILENT;
    if (reading.problem) {
        string_list_add(&snapshot->remarks,
                        string_format("its stderr, %s, %s", path, reading.problem));
        return;
    }
    snapshot->stderr_tail = reading.lines;
    snapshot->stderr_path = TAKE(path);
}
