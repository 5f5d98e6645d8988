#include "base/output.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static output *outputs;
static bool standard_output_taken;
static pid_t owner;

void output_remove_unfinished(void)
{
    for (const output *file = outputs; file && getpid() == owner; file = file->next)
        if (file->temporary)
            unlink(file->temporary);
}

/* The file itself need not exist yet. */
static const char *resolve(const char *path)
{
    char real[PATH_MAX];
    if (realpath(path, real))
        return arena_format("%s", real);
    const char *slash = strrchr(path, '/');
    const char *folder = slash ? arena_copy(path, (size_t)(slash - path) + 1) : ".";
    return realpath(folder, real) ? arena_format("%s/%s", real, slash ? slash + 1 : path) : path;
}

static FILE *open_temporary(output *file, const struct stat *earlier)
{
    if (earlier && access(file->target, W_OK) != 0)
        return NULL;
    char *name = arena_format("%s.XXXXXX", file->target);
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    file->temporary = name;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, earlier ? earlier->st_mode & 0777 : 0666 & ~mask);
    return fdopen(descriptor, "w");
}

static bool is_standard_output(const char *path)
{
    return text_equal(path, "-") || text_equal(path, "/dev/stdout");
}

output *output_open(const char *path)
{
    if (!path)
        return NULL;
    if (!*path)
        give_up("an output has no name; give a file, or - for standard output");
    output *file = arena_alloc(1, sizeof *file);
    *file = (output){
        .path = path, .target = is_standard_output(path) ? "-" : resolve(path), .next = outputs};
    for (const output *other = outputs; other; other = other->next)
        if (text_equal(other->target, file->target) && !text_equal(file->target, "/dev/null"))
            give_up("two outputs go to '%s'; give each its own file", path);
    if (!outputs) {
        owner = getpid();
        atexit(output_remove_unfinished);
    }
    outputs = file;

    struct stat earlier;
    bool exists = stat(path, &earlier) == 0;
    if (is_standard_output(path)) {
        standard_output_taken = true;
        file->stream = stdout;
    } else if (exists && (!S_ISREG(earlier.st_mode) || text_equal(path, "/dev/stderr"))) {
        file->stream = fopen(path, "ae");
    } else {
        file->stream = open_temporary(file, exists ? &earlier : NULL);
    }
    if (!file->stream)
        give_up("cannot write '%s': %s. Choose a file in a folder that exists and is writable",
                path, strerror(errno));
    return file;
}

static bool finish_as(output *file, const char *target)
{
    bool written = fflush(file->stream) == 0 && !ferror(file->stream) &&
                   (!file->temporary || fsync(fileno(file->stream)) == 0);
    int cause = errno;
    if (file->stream != stdout && fclose(file->stream) != 0 && written) {
        written = false;
        cause = errno;
    }
    if (file->stream == stdout)
        clearerr(stdout); /* it is reported here, once */
    file->stream = NULL;
    if (written && file->temporary && rename(file->temporary, target) != 0) {
        written = false;
        cause = errno;
    }
    if (!written) {
        complain("cannot write '%s': %s.%s", file->path, strerror(cause),
                 file->temporary
                     ? " Any earlier file is unchanged; make room, or choose another place"
                     : "");
        return false;
    }
    file->temporary = NULL;
    return true;
}

bool output_finish(output *file)
{
    return !file || finish_as(file, file->target);
}

bool output_finish_beside(output *file, const char **kept_as)
{
    bool taken = file->temporary && access(file->target, F_OK) == 0;
    *kept_as = taken ? arena_format("%s.partial", file->target) : file->path;
    return finish_as(file, taken ? *kept_as : file->target);
}

bool output_finish_json(output *file, json_t *value)
{
    bool built = value != NULL;
    if (file && built) {
        json_dumpf(value, file->stream, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        fputc('\n', file->stream);
    }
    json_decref(value);
    if (file && !built) {
        complain("cannot write '%s': out of memory", file->path);
        return false;
    }
    return output_finish(file);
}

FILE *output_for_people(void)
{
    return standard_output_taken ? stderr : stdout;
}

json_t *output_json_text(const char *text)
{
    json_t *string = json_string(text);
    return string ? string : json_string(text_printable(text));
}
