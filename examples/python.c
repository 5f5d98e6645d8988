/* CPython on memsys, with a tag for each of its three allocator domains. It takes python3's
 * arguments, and ends with a profile that shows Python's functions.
 *
 *     cc -O2 python.c $(pkg-config --cflags --libs memsys python3-embed)
 *     ./a.out SCRIPT
 */
#include <Python.h>

#include <memsys.h>

enum { SITES_SHOWN = 10 };

static memsys_tag tags[PYMEM_DOMAIN_OBJ + 1];
/* The raw domain is also called without the interpreter's lock. */
static __thread bool may_use_python;

static memsys_tag enter(void *tag)
{
    may_use_python = tag != &tags[PYMEM_DOMAIN_RAW];
    return *(memsys_tag *)tag;
}

static void *hook_malloc(void *tag, size_t size)
{
    return memsys_tagged_unsized_malloc(enter(tag), size);
}

static void *hook_calloc(void *tag, size_t count, size_t size)
{
    return memsys_tagged_unsized_calloc(enter(tag), count, size);
}

/* To Python, a block resized to 0 bytes is still live. */
static void *hook_realloc(void *tag, void *block, size_t size)
{
    return memsys_tagged_unsized_realloc(enter(tag), block, size ? size : 1);
}

static void hook_free(void *tag, void *block)
{
    memsys_tagged_unsized_free(*(memsys_tag *)tag, block);
}

static bool add_frame(memsys_guest_stack *stack, PyFrameObject *frame)
{
    PyCodeObject *code = PyFrame_GetCode(frame);
    int line = PyFrame_GetLineNumber(frame);
    bool has_room =
        memsys_guest_add_frame(stack, PyUnicode_AsUTF8(code->co_name),
                               PyUnicode_AsUTF8(code->co_filename), line > 0 ? (uint32_t)line : 0);
    Py_DECREF(code);
    return has_room;
}

/* Asking for a frame allocates, which must not start a collection or change the pending error. */
static void add_frames(memsys_guest_stack *stack, void *unused)
{
    (void)unused;
    if (!may_use_python || !Py_IsInitialized())
        return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    int was_collecting = PyGC_Disable();
    PyFrameObject *frame = PyThreadState_GetFrame(PyThreadState_Get());
    while (frame) {
        PyFrameObject *caller = add_frame(stack, frame) ? PyFrame_GetBack(frame) : NULL;
        Py_DECREF(frame);
        frame = caller;
    }
    if (was_collecting)
        PyGC_Enable();
    PyErr_Restore(type, value, traceback);
}

static memsys_status hook(PyMemAllocatorDomain domain, const char *name)
{
    PyMemAllocatorEx hooks = {&tags[domain], hook_malloc, hook_calloc, hook_realloc, hook_free};
    PyMem_SetAllocator(domain, &hooks);
    return memsys_tag_register(name, MEMSYS_ALWAYS, &tags[domain]);
}

int main(int argc, char **argv)
{
    /* The hooks go in after Python has chosen its allocators, and before it keeps a block. */
    PyPreConfig config;
    PyPreConfig_InitPythonConfig(&config);
    PyStatus status = Py_PreInitializeFromBytesArgs(&config, argc, argv);
    if (PyStatus_Exception(status))
        Py_ExitStatusException(status);
    static const memsys_guest python = {.frames = add_frames};
    memsys_guest_set(&python);
    if (hook(PYMEM_DOMAIN_RAW, "raw") != MEMSYS_OK || hook(PYMEM_DOMAIN_MEM, "mem") != MEMSYS_OK ||
        hook(PYMEM_DOMAIN_OBJ, "object") != MEMSYS_OK ||
        memsys_profile_start_bytes(0) != MEMSYS_OK) {
        fprintf(stderr, "%s\n", memsys_last_error());
        return 2;
    }

    int result = Py_BytesMain(argc, argv);

    memsys_profile *profile = NULL;
    if (memsys_profile_fetch(&profile) != MEMSYS_OK ||
        memsys_profile_write(profile, MEMSYS_FORMAT_TOP, SITES_SHOWN, stderr) != MEMSYS_OK)
        fprintf(stderr, "%s\n", memsys_last_error());
    memsys_profile_free(profile);
    return result;
}
