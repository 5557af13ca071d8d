#include "sys/state_file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/log.h"
#include "sys/io.h"

#define MAX_FILE_SIZE (64 * MIB)

void state_file_load(struct state_file *file, const char *path, void *object)
{
    AUTO_TEXT struct text json = {0};
    string_replace(&file->path, string_copy(path));
    const int result = io_read_file(AT_FDCWD, path, MAX_FILE_SIZE, &json)
                           ?: schema_from_text(file->schema, json.data, json.length, object);
    if (result < 0 && result != -ENOENT)
        log_failure(result, "cannot read %s, so %s: %m", path, file->loss);
}

void state_file_save(struct state_file *file, const void *object)
{
    if (!TAKE(file->has_changed) || !file->path)
        return;
    AUTO_FREE char *json = schema_to_text(file->schema, object);
    if (string_equals(json, "{}") && (unlink(file->path) == 0 || errno == ENOENT))
        return;
    const int result = io_replace_file(file->path, json);
    if (result < 0)
        log_failure(result, "cannot write %s, so after a restart %s: %m", file->path, file->loss);
}
