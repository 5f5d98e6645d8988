#include "base/output.h"

#include "base/system_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static output *outputs;
static struct stat *inputs;
static size_t input_count;
static bool standard_output_taken, has_failed, json_lacked_memory;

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

/* For as long as a temporary file has a name, no signal may end the command. */
static sigset_t hold_signals(void)
{
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier);
    return earlier;
}

/* It is made in the target's folder, which proves that the folder can be written. */
static FILE *open_unnamed(output *file)
{
    if (access(file->target, W_OK) != 0 && errno != ENOENT)
        return NULL;
    char *name = arena_format("%s.XXXXXX", file->target);
    sigset_t earlier = hold_signals();
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(name);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    file->is_staged = true;
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}

static mode_t mode_for(const char *target)
{
    struct stat earlier;
    mode_t mask = umask(0);
    umask(mask);
    return stat(target, &earlier) == 0 ? earlier.st_mode & 0777 : 0666 & ~mask;
}

static bool copy_whole(int from, int to)
{
    off_t offset = 0;
    ssize_t copied;
    do
        copied = sendfile(to, from, &offset, 1 << 30);
    while (copied > 0);
    return copied == 0 && fsync(to) == 0;
}

/* Not every file system can give a name to a file that has none, so the content is copied. Returns
 * 0, or the cause of the failure. */
static int put_in_place(int content, const char *target)
{
    char *name = arena_format("%s.XXXXXX", target);
    sigset_t earlier = hold_signals();
    int copy = mkostemp(name, O_CLOEXEC);
    int cause = copy < 0 ? errno : 0;
    if (copy >= 0) {
        fchmod(copy, mode_for(target));
        if (!copy_whole(content, copy) || rename(name, target) != 0) {
            cause = errno;
            unlink(name);
        }
        close(copy);
    }
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return cause;
}

static bool is_standard_output(const char *path)
{
    return text_equal(path, "-") || text_equal(path, "/dev/stdout");
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static void require_apart(const output *file, const struct stat *input)
{
    struct stat earlier;
    if (file->is_staged && stat(file->target, &earlier) == 0 && is_same_file(&earlier, input))
        give_up("'%s' is an input of this command, and would be replaced; write to another file",
                file->path);
}

void output_protect(const char *path)
{
    struct stat input;
    if (!path || stat(path, &input) != 0 || !S_ISREG(input.st_mode))
        return;
    for (const output *file = outputs; file; file = file->next)
        require_apart(file, &input);
    /* Not in the arena, which a program that runs many commands releases. */
    inputs = reallocarray(inputs, input_count + 1, sizeof *inputs);
    require_memory(inputs);
    inputs[input_count++] = input;
}

void output_protect_command(text_list words)
{
    output_protect(system_file_find_program(words.items[0]));
    for (size_t i = 0; i < words.count; i++)
        output_protect(words.items[i]);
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
        output_protect("/proc/self/exe");
        output_protect("/dev/stdin");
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
        file->stream = open_unnamed(file);
    }
    if (!file->stream)
        give_up("cannot write '%s': %s. Choose a file in a folder that exists and is writable",
                path, strerror(errno));
    for (size_t i = 0; i < input_count; i++)
        require_apart(file, &inputs[i]);
    return file;
}

static bool finish_as(output *file, const char *target)
{
    bool written = fflush(file->stream) == 0 && !ferror(file->stream);
    int cause = errno;
    if (written && file->is_staged) {
        cause = put_in_place(fileno(file->stream), target);
        written = cause == 0;
    }
    if (file->stream != stdout && fclose(file->stream) != 0 && written) {
        written = false;
        cause = errno;
    }
    if (file->stream == stdout)
        clearerr(stdout); /* it is reported here, once */
    file->stream = NULL;
    if (!written) {
        complain("cannot write '%s': %s.%s", file->path, strerror(cause),
                 file->is_staged
                     ? " Any earlier file is unchanged; make room, or choose another place"
                     : "");
    }
    return written;
}

int output_finish_all(int status)
{
    if (!standard_output_taken && (fflush(stdout) != 0 || ferror(stdout))) {
        if (errno != EPIPE)
            complain("cannot write to standard output: %s", strerror(errno));
        clearerr(stdout);
        has_failed = true;
    }
    for (output *file = outputs; file; file = file->next)
        has_failed |= file->stream && !finish_as(file, file->target);
    status = has_failed ? EXIT_TROUBLE : status;
    has_failed = false;
    return status;
}

void output_drop_all(void)
{
    for (output *file = outputs; file; file = file->next) {
        if (file->stream && file->is_staged) {
            fclose(file->stream);
            file->stream = NULL;
        }
    }
}

static bool may_replace(const char *target, const char *start, text_list others)
{
    struct stat earlier, other;
    if (stat(target, &earlier) != 0)
        return errno == ENOENT;
    if (!S_ISREG(earlier.st_mode))
        return false;
    for (size_t i = 0; i < input_count; i++)
        if (is_same_file(&earlier, &inputs[i]))
            return false;
    for (size_t i = 0; i < others.count; i++)
        if (stat(text_equal(others.items[i], "-") ? "/dev/stdin" : others.items[i], &other) == 0 &&
            is_same_file(&earlier, &other))
            return false;
    char first[8] = "";
    FILE *stream = fopen(target, "re");
    bool is_alike = stream && (!fgets(first, sizeof first, stream) || text_after(first, start));
    if (stream)
        fclose(stream);
    return is_alike;
}

output *output_reopen(const char *path, const char *start, text_list others)
{
    if (!*path)
        return NULL;
    const char *target = is_standard_output(path) ? "-" : resolve(path);
    for (output *file = outputs; file; file = file->next)
        if (text_equal(file->target, target) && (file->stream || !file->is_staged))
            return file->is_staged || !file->stream ? NULL : file;
    output *file = arena_alloc(1, sizeof *file);
    *file = (output){.path = path, .target = target, .next = outputs};
    if (is_standard_output(path))
        file->stream = stdout;
    else if (!text_equal(path, "/dev/stderr") && may_replace(target, start, others))
        file->stream = open_unnamed(file);
    return file->stream ? outputs = file : NULL;
}

bool output_finish_beside(output *file, const char **kept_as)
{
    bool taken = file->is_staged && access(file->target, F_OK) == 0;
    *kept_as = taken ? arena_format("%s.partial", file->target) : file->path;
    return finish_as(file, taken ? *kept_as : file->target);
}

output *output_open_draft(const output *file)
{
    if (!file || !file->stream)
        return NULL;
    output *draft = arena_alloc(1, sizeof *draft);
    *draft = (output){.stream = file->stream, .path = file->path, .target = file->target};
    if (file->is_staged)
        draft->stream = open_unnamed(draft);
    if (!draft->stream)
        complain("cannot write '%s': %s", file->path, strerror(errno));
    return draft->stream ? draft : NULL;
}

void output_finish_draft(output *draft)
{
    if (draft->is_staged)
        finish_as(draft, draft->target);
    else
        fflush(draft->stream);
}

void output_discard_draft(output *draft)
{
    if (draft->is_staged)
        fclose(draft->stream);
}

void output_withhold(output *file)
{
    if (file->stream != stdout)
        fclose(file->stream);
    file->stream = NULL;
}

void output_abandon(output *file)
{
    if (!file)
        return;
    output_withhold(file);
    has_failed = true;
}

/* jansson leaves out whatever finds no memory, and what remains is well-formed. */
static void *allocate_for_json(size_t size)
{
    void *block = malloc(size);
    json_lacked_memory |= !block;
    return block;
}

void output_begin_json(void)
{
    json_set_alloc_funcs(allocate_for_json, free);
    json_lacked_memory = false;
}

bool output_json_lacked_memory(void)
{
    return json_lacked_memory;
}

bool output_print_json(FILE *stream, json_t *value)
{
    /* In ASCII, since JSON lets U+009B stand raw and the stream may be a terminal. An error of the
     * stream is reported with its cause, when that is finished. */
    bool is_whole =
        value && !json_lacked_memory &&
        (json_dumpf(value, stream, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)) ==
             0 ||
         ferror(stream));
    json_decref(value);
    if (is_whole)
        fputc('\n', stream);
    return is_whole;
}

void output_write_json(output *file, json_t *value)
{
    if (!file) {
        json_decref(value);
    } else if (!output_print_json(file->stream, value)) {
        complain("cannot write '%s': out of memory; raise the limit (ulimit -v)", file->path);
        output_abandon(file);
    }
}

FILE *output_for_people(void)
{
    if (!standard_output_taken)
        return stdout;
    fflush(stdout); /* both may lead to one terminal */
    return stderr;
}

json_t *output_json_text(const char *text)
{
    json_t *string = json_string(text);
    return string ? string : json_string(text_printable(text));
}

json_t *output_json_texts(text_list texts)
{
    json_t *array = json_array();
    for (size_t i = 0; i < texts.count; i++)
        json_array_append_new(array, output_json_text(texts.items[i]));
    return array;
}

json_t *json_text_or_null(const char *text)
{
    return *text ? output_json_text(text) : json_null();
}

json_t *json_number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}
