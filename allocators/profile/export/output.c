/* Writes a profile to a stream or a file, in any format. */
#include "base/status.h"
#include "profile/export/formats.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    bool (*write)(const memsys_report *report);
    memsys_grouping grouping;
    bool live_only;
} formats[] = {
    [MEMSYS_FORMAT_LEAKS] = {memsys_write_leaks, MEMSYS_BY_ROUTE_AND_TAG, true},
    [MEMSYS_FORMAT_LOST] = {memsys_write_lost, MEMSYS_BY_ROUTE_AND_TAG, true},
    [MEMSYS_FORMAT_LEAKS_SUPPRESSIONS] = {memsys_write_leak_patterns, MEMSYS_BY_ROUTE_AND_TAG,
                                          true},
    [MEMSYS_FORMAT_LOST_SUPPRESSIONS] = {memsys_write_lost_patterns, MEMSYS_BY_ROUTE_AND_TAG, true},
    [MEMSYS_FORMAT_TOP] = {memsys_write_top, MEMSYS_BY_SITE, false},
    [MEMSYS_FORMAT_TAGS] = {memsys_write_tags, MEMSYS_BY_TAG, false},
    [MEMSYS_FORMAT_PPROF] = {memsys_write_pprof, MEMSYS_BY_ROUTE_TAG_AND_TASK, false},
    [MEMSYS_FORMAT_FOLDED] = {memsys_write_folded, MEMSYS_BY_ROUTE_AND_TAG, false},
    [MEMSYS_FORMAT_FOLDED_LIVE] = {memsys_write_folded, MEMSYS_BY_ROUTE_AND_TAG, true},
};

static memsys_status cannot_write(const char *what)
{
    return memsys_fail(MEMSYS_IO_ERROR,
                       "cannot write %s: %s. Check the path, its permissions and the free space",
                       what, strerror(errno));
}

static memsys_status prepare(memsys_profile *profile, memsys_report_format format,
                             const void *destination)
{
    if (!profile || !destination || (size_t)format >= sizeof formats / sizeof *formats)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "a report needs a profile, a MEMSYS_FORMAT_ value and a destination");
    return memsys_snapshot_resolve(profile);
}

static memsys_status write_report(const memsys_profile *profile, memsys_report_format format,
                                  size_t most, FILE *out, const char *name)
{
    memsys_report report = {.profile = profile, .out = out};
    memsys_groups_make(profile, formats[format].grouping, formats[format].live_only,
                       &report.groups);
    report.shown = most && most < report.groups.count ? most : report.groups.count;
    flockfile(out);
    bool complete = !report.groups.failed && formats[format].write(&report);
    funlockfile(out);
    memsys_list_free(&report.groups);
    if (!complete)
        return memsys_snapshot_no_memory();
    return fflush(out) == 0 && !ferror(out) ? MEMSYS_OK : cannot_write(name);
}

memsys_status memsys_profile_write(memsys_profile *profile, memsys_report_format format,
                                   size_t most, FILE *out)
{
    memsys_status status = prepare(profile, format, out);
    return status == MEMSYS_OK ? write_report(profile, format, most, out, "the report") : status;
}

static memsys_status write_and_close(const memsys_profile *profile, memsys_report_format format,
                                     FILE *out, const char *name)
{
    memsys_status status = write_report(profile, format, 0, out, name);
    return fclose(out) != 0 && status == MEMSYS_OK ? cannot_write(name) : status;
}

memsys_status memsys_profile_save(memsys_profile *profile, memsys_report_format format,
                                  const char *path)
{
    memsys_status status = prepare(profile, format, path);
    if (status != MEMSYS_OK)
        return status;
    /* A device or a pipe is written to, and a link is followed: neither is replaced. */
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) {
        FILE *out = fopen(path, "we");
        return out ? write_and_close(profile, format, out, path) : cannot_write(path);
    }
    char real_path[PATH_MAX];
    const char *target = realpath(path, real_path) ? real_path : path;
    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%d.part", target, gettid());
    FILE *out = fopen(draft, "wxe");
    if (!out)
        return cannot_write(path);
    if (exists)
        fchmod(fileno(out), existing.st_mode & ACCESSPERMS);
    status = write_and_close(profile, format, out, path);
    if (status == MEMSYS_OK && rename(draft, target) != 0)
        status = cannot_write(path);
    if (status != MEMSYS_OK)
        unlink(draft);
    return status;
}
