#include "config/config_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "config/hook_command.h"
#include "config/ini_file.h"

#define MAX_DROP_INS 256

struct file {
    struct config *config;
    const char *path, *folder;
    bool is_for_daemon;
};

static char *on_setting(void *context, const struct ini_setting *line)
{
    struct file *file = context;
    AUTO_FREE char *bare_section = ini_unwrap(line->section, strlen(line->section));
    AUTO_FREE char *section = string_lower(bare_section);
    if (*section && !string_matches(section, "mlmon|daemon"))
        return string_format("'%s' is under [%s], but this file has no sections", line->key,
                             line->section);
    const char *key = config_find_key(line->key);
    if (!key)
        return string_format("unknown key '%s'; the nearest is '%s'", line->key,
                             config_nearest_key(line->key));
    if (config_key_is_for_daemon(key) && !file->is_for_daemon)
        return NULL;
    AUTO_FREE char *origin = string_format("%s:%d: %s", file->path, line->line, key);
    AUTO_FREE char *problem =
        config_set(file->config, &(struct setting){key, line->value, origin, file->folder});
    return problem ? string_format("%s: %s", key, problem) : NULL;
}

char *config_parse(struct config *config, const char *path, const char *text, bool is_for_daemon)
{
    AUTO_FREE char *copy = string_copy(path);
    struct file file = {config, path, dirname(copy), is_for_daemon};
    AUTO_FREE char *error = ini_visit(text, on_setting, &file);
    return error ? string_format("%s:%s", path, error) : NULL;
}

static char *read_file(const struct config_source *source, const char *path, struct config *config)
{
    AUTO_TEXT struct text text = {0};
    VEC_PUSH(&config->files, string_copy(path));
    return ini_read_file(path, &text)
               ?: config_parse(config, path, text.data, source->is_for_daemon);
}

/* Not what editors and package managers leave beside it. */
static int is_drop_in(const struct dirent *entry)
{
    AUTO_FREE char *name = string_lower(entry->d_name);
    return name[0] != '.' && string_ends_with(name, ".conf");
}

static char *read_drop_ins(const struct config_source *source, const char *path,
                           struct config *config)
{
    AUTO_FREE char *folder = string_format("%s.d", path);
    AUTO_FREE struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_drop_in, alphasort);
    char *error = NULL;
    if (count < 0 && errno != ENOENT && errno != ENOTDIR)
        error = string_format("cannot read %s: %m", folder);
    if (count > MAX_DROP_INS)
        error = string_format("%s has more than %d files", folder, MAX_DROP_INS);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *drop_in = string_format("%s/%s", folder, entries[i]->d_name);
        error = error ?: read_file(source, drop_in, config);
        free(entries[i]);
    }
    return error;
}

int config_check_metrics_path(const char *path)
{
    struct stat status;
    if (!*path)
        return -ENOENT;
    /* The rename would replace even /dev/null. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
    /* Not the usual draft, nor one name: a daemon or another check may be at work. */
    AUTO_FREE char *draft = string_format("%s.try.XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    unlink(draft);
    return 0;
}

/* Only the values that won are tried. */
static char *check_outputs(struct config *config)
{
    ARRAY_FOREACH(hook, config->hooks) {
        char **program = hook->command.items;
        const int found = hook->command.count ? hook_command_find_program(program) : 0;
        if (found < 0)
            return string_format("%s: cannot run %s: %s", hook->origin, *program, strerror(-found));
    }
    const int result = config->metrics_path ? config_check_metrics_path(config->metrics_path) : 0;
    if (result < 0)
        return string_format("%s: cannot write %s: %s", config->metrics_origin,
                             config->metrics_path, strerror(-result));
    return NULL;
}

char *config_load(const struct config_source *source, struct config *config)
{
    const char *path = string_or(source->path, CONFIG_PATH);
    const bool is_absent = !source->path && access(path, F_OK) < 0 && errno == ENOENT;
    config_set_defaults(config);
    char *error = is_absent ? NULL : read_file(source, path, config);
    error = error ?: read_drop_ins(source, path, config);
    VEC_FOREACH(flag, &source->flags) {
        AUTO_FREE char *problem = error ? NULL : config_set(config, flag);
        if (problem)
            error = string_format("%s: %s", flag->origin, problem);
    }
    return error ?: check_outputs(config);
}
