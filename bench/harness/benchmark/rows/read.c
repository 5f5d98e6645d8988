/* From paths to bytes. */
#include "benchmark/rows/read_row.h"

#include "base/json_table.h"
#include "base/output.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool results_parse(const char *name, const char *bytes, size_t length, results *read,
                   problem *error)
{
    collection all = {0};
    bool parsed = reader_parse(&all, name, bytes, length, error);
    *read = all.found;
    return parsed;
}

static bool cannot_read(const char *path, problem *error)
{
    int cause = errno;
    return problem_set(error, "cannot read %s: %s. %s", text_printable(path), strerror(cause),
                       cause == ENOMEM ? "Raise the limit (ulimit -v), or read fewer rows at once"
                                       : "Give a results file, or a folder of them");
}

static bool too_large(const char *path, problem *error)
{
    return problem_set(error, "%s is larger than 2 GiB; split it, or keep fewer runs in it",
                       text_printable(path));
}

/* The caller frees *bytes, whatever the outcome. */
static bool load(FILE *stream, const char *path, char **bytes, size_t *length, problem *error)
{
    for (size_t capacity = 0;;) {
        if (*length == capacity) {
            capacity = capacity ? 2 * capacity : 1 << 16;
            capacity = capacity > RESULTS_MOST_BYTES ? RESULTS_MOST_BYTES + 1 : capacity;
            char *larger = realloc(*bytes, capacity);
            if (!larger)
                return cannot_read(path, error);
            *bytes = larger;
        }
        size_t got = fread(*bytes + *length, 1, capacity - *length, stream);
        if (got == 0)
            return !ferror(stream) || cannot_read(path, error);
        *length += got;
        if (*length > RESULTS_MOST_BYTES)
            return too_large(path, error);
    }
}

static bool read_csv(collection *all, FILE *stream, const char *path, problem *error)
{
    struct stat status;
    if (fstat(fileno(stream), &status) != 0)
        return cannot_read(path, error);
    if (status.st_size > RESULTS_MOST_BYTES)
        return too_large(path, error);
    char *bytes = NULL;
    size_t length = 0;
    bool parsed =
        load(stream, path, &bytes, &length, error) && reader_parse(all, path, bytes, length, error);
    free(bytes);
    return parsed;
}

static bool read_file(collection *all, const char *path, problem *error)
{
    bool piped = text_equal(path, "-");
    FILE *stream = piped ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");
    path = piped ? "standard input" : path;
    if (!stream)
        return cannot_read(path, error);
    all->is_stray = json_is_next(stream);
    if (all->is_stray && all->may_be_exec) {
        all->found.exec = stream;
        return true;
    }
    bool read =
        all->is_stray
            ? problem_set(error, "%s is JSON. Give CSV files, or one report of exec by itself",
                          text_printable(path))
            : read_csv(all, stream, path, error);
    fclose(stream);
    return read;
}

static bool is_folder(const char *path, int (*examine)(const char *, struct stat *))
{
    struct stat status;
    return examine(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Downloaded CI artifacts come in a folder each. Links to folders are left, as they may loop. */
static bool list_folder(const char *folder, int depth, text_list *files, problem *error)
{
    if (depth > RESULTS_DEEPEST_FOLDER)
        return problem_set(error, "%s is more than %d folders deep; name a folder nearer to it",
                           text_printable(folder), RESULTS_DEEPEST_FOLDER);
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return cannot_read(folder, error);
    bool listed = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name, *extension = strrchr(name, '.');
        const char *path =
            arena_format("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
        if (listed && name[0] != '.') {
            if (is_folder(path, lstat))
                listed = list_folder(path, depth + 1, files, error);
            else if (extension && strcasecmp(extension, ".csv") == 0)
                text_list_add(files, path);
        }
        free(entries[i]);
    }
    free(entries);
    return listed;
}

bool results_list_files(text_list paths, text_list *files, problem *error)
{
    for (size_t i = 0; i < paths.count; i++) {
        size_t before = files->count;
        if (text_equal(paths.items[i], "-") || !is_folder(paths.items[i], stat))
            text_list_add(files, paths.items[i]);
        else if (!list_folder(paths.items[i], 0, files, error))
            return false;
        if (files->count == before)
            return problem_set(error,
                               "the folder %s has no .csv file; put the results in it, or name one "
                               "JSON file of exec",
                               text_printable(paths.items[i]));
    }
    return true;
}

bool results_read(text_list paths, results *read, problem *error)
{
    text_list files = {0};
    if (!results_list_files(paths, &files, error))
        return false;
    collection all = {.may_be_exec = files.count == 1 && text_list_has(paths, files.items[0])};
    for (size_t i = 0; i < files.count; i++) {
        all.is_stray = all.is_empty = false;
        output_protect(files.items[i]);
        if (read_file(&all, files.items[i], error))
            continue;
        if (all.is_empty)
            text_list_add(&all.found.empty_files, files.items[i]);
        else if (all.is_stray && !text_list_has(paths, files.items[i]))
            text_list_format(&all.found.notes, "Skipped %s, which is no results file.",
                             text_printable(files.items[i]));
        else
            return false;
    }
    *read = all.found;
    return read->rows.count > 0 || read->exec; /* else the last file's problem stands */
}
