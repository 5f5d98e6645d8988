/* Dumps of every counter, on request and at exit. */
#include "memsys/core/control.h"
#include "memsys/core/hooks.h"
#include "memsys/measure.h"
#include "memsys/stats/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FILES_FOR_ONE_PID = 10000 };

static const struct {
    const char *name, *ending;
} formats[] = {[MEMSYS_TEXT] = {"text", "txt"},
               [MEMSYS_JSON] = {"json", "json"},
               [MEMSYS_OPENMETRICS] = {"openmetrics", "prom"}};
enum { FORMATS = sizeof formats / sizeof *formats };

/* The balances, and the notes on other figures, are no sign that anything was counted. */
static void look_for_count(const memsys_listed *counter, void *found)
{
    const char *field = counter->field;
    bool no_sign =
        strstr(field, "live_") || strstr(field, "bytes_are_") || strstr(field, "peak_error_");
    *(bool *)found |= counter->value != 0 && !no_sign;
}

static bool anything_counted(void)
{
    bool found = false;
    memsys_listing_walk(look_for_count, &found);
    return found;
}

typedef struct writer {
    FILE *file;
    memsys_format format;
    size_t written;
} writer;

static void write_counter(const memsys_listed *counter, void *context)
{
    writer *out = context;
    if (!memsys_listed_is_measured(counter) ||
        (counter->owner == MEMSYS_OF_SIZES && !counter->value))
        return;
    if (out->format == MEMSYS_TEXT) {
        fprintf(out->file, "%-40s %15" PRId64 "\n", counter->name, counter->value);
        return;
    }
    fputs(out->written++ ? ", " : "", out->file);
    memsys_write_quoted(out->file, counter->name);
    fprintf(out->file, ": %" PRId64, counter->value);
}

static void write_by_name(FILE *file, memsys_format format)
{
    bool on = memsys_stats_enabled();
    if (format == MEMSYS_TEXT)
        fprintf(file, "# memsys %s, process %d, stats %s\n", MEMSYS_VERSION, getpid(),
                on ? "on" : "off");
    else
        fprintf(
            file,
            "{\"format\": 1, \"version\": \"%s\", \"pid\": %d, \"stats_on\": %s, \"counters\": {",
            MEMSYS_VERSION, getpid(), on ? "true" : "false");
    memsys_listing_walk(write_counter, &(writer){file, format, 0});
    if (format == MEMSYS_JSON)
        fputs("}}\n", file);
}

/* Returns whether all of it was written. */
static bool write_dump(FILE *file, memsys_format format)
{
    bool written = true;
    flockfile(file);
    if (format == MEMSYS_OPENMETRICS)
        written = memsys_openmetrics_write(file);
    else
        write_by_name(file, format);
    written = written && fflush(file) == 0 && !ferror(file);
    funlockfile(file);
    return written;
}

static memsys_status check_request(const void *destination, memsys_format format)
{
    if (!destination || (unsigned)format >= FORMATS)
        return memsys_fail(
            MEMSYS_INVALID_ARGUMENT,
            "a dump needs a destination, and MEMSYS_TEXT, MEMSYS_JSON or MEMSYS_OPENMETRICS");
    return anything_counted() ? MEMSYS_OK : MEMSYS_STATS_OFF;
}

memsys_status memsys_dump(FILE *file, memsys_format format)
{
    memsys_status status = check_request(file, format);
    if (status == MEMSYS_OK && !write_dump(file, format))
        return memsys_fail(MEMSYS_IO_ERROR, "cannot write the dump: %s", strerror(errno));
    return status;
}

/* O_EXCL refuses a link as it refuses a file, even one that points nowhere. */
static int create_file(const char *folder, memsys_format format, char path[PATH_MAX])
{
    for (int taken = 0; taken < MOST_FILES_FOR_ONE_PID; taken++) {
        char suffix[16] = "";
        if (taken)
            snprintf(suffix, sizeof suffix, "-%d", taken);
        if (snprintf(path, PATH_MAX, "%s/memsys-%d%s.%s", folder, getpid(), suffix,
                     formats[format].ending) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return -1;
        }
        int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
    return -1;
}

memsys_status memsys_dump_to_folder(const char *folder, memsys_format format)
{
    memsys_status status = check_request(folder && *folder ? folder : NULL, format);
    if (status != MEMSYS_OK)
        return status;
    char path[PATH_MAX];
    int descriptor = create_file(folder, format, path);
    if (descriptor < 0)
        return memsys_fail(MEMSYS_IO_ERROR,
                           "cannot create a dump in %s: %s; name a folder that can be written",
                           folder, strerror(errno));
    FILE *file = fdopen(descriptor, "w");
    bool written = file && write_dump(file, format);
    if ((file ? fclose(file) : close(descriptor)) == 0 && written)
        return MEMSYS_OK;
    int error = errno;
    unlink(path);
    return memsys_fail(MEMSYS_IO_ERROR, "cannot write %s: %s", path, strerror(error));
}

static struct {
    bool wanted, to_standard_error, unknown_format;
    memsys_format format;
    char folder[2 * PATH_MAX];
} at_exit;

bool memsys_dump_configure(void)
{
    const char *destination = memsys_setting("MEMSYS_DUMP");
    if (!destination || !*destination)
        return false;
    const char *format = memsys_setting("MEMSYS_DUMP_FORMAT");
    at_exit.unknown_format = format && *format;
    for (unsigned i = 0; i < FORMATS && at_exit.unknown_format; i++) {
        at_exit.unknown_format = strcmp(format, formats[i].name) != 0;
        at_exit.format = at_exit.unknown_format ? MEMSYS_TEXT : (memsys_format)i;
    }
    at_exit.to_standard_error = strcmp(destination, "stderr") == 0;

    /* The program may change its folder before it exits. */
    bool relative = *destination != '/' && getcwd(at_exit.folder, PATH_MAX);
    size_t used = relative ? strlen(at_exit.folder) : 0;
    snprintf(at_exit.folder + used, sizeof at_exit.folder - used, "%s%s", relative ? "/" : "",
             destination);
    __atomic_store_n(&at_exit.wanted, true, __ATOMIC_RELEASE);
    return true;
}

/* The lowest priority that programs may use, so that this sees the frees of their destructors. */
static __attribute__((destructor(101))) void dump_at_exit(void)
{
    if (!__atomic_load_n(&at_exit.wanted, __ATOMIC_ACQUIRE))
        return;
    if (at_exit.unknown_format)
        fputs("memsys: MEMSYS_DUMP_FORMAT must be text, json or openmetrics; using text\n", stderr);
    memsys_status status = at_exit.to_standard_error
                               ? memsys_dump(stderr, at_exit.format)
                               : memsys_dump_to_folder(at_exit.folder, at_exit.format);
    if (status == MEMSYS_IO_ERROR)
        fprintf(stderr, "memsys: MEMSYS_DUMP: %s\n", memsys_last_error());
}
