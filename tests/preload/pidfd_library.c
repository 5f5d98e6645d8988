/* pidfd_spawn, for a glibc from before 2.39. Like the real one, it calls nothing that the shim
 * sees. */
#include <dlfcn.h>
#include <spawn.h>
#include <sys/pidfd.h>

__attribute__((visibility("default"))) int pidfd_spawn(int *descriptor, const char *path,
                                                       const posix_spawn_file_actions_t *actions,
                                                       const posix_spawnattr_t *attributes,
                                                       char *const arguments[],
                                                       char *const environment[]);

int pidfd_spawn(int *descriptor, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const arguments[],
                char *const environment[])
{
    pid_t child;
    int error = ((__typeof__(posix_spawn) *)dlsym(RTLD_NEXT, "posix_spawn"))(
        &child, path, actions, attributes, arguments, environment);
    *descriptor = error ? -1 : pidfd_open(child, 0);
    return error;
}
