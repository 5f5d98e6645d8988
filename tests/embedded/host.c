/* Usage: host PLUGIN
 * A thread uses the plug-in, closes it, and exits. */
#include <dlfcn.h>
#include <memsys.h>
#include <pthread.h>

static void *use(void *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    long (*leak)(void) = (long (*)(void))dlsym(plugin, "plugin_leak");
    printf("plug-in %ld, ", leak());
    dlclose(plugin);
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    if (count != 2 || pthread_create(&thread, NULL, use, arguments[1]) != 0)
        return 2;
    pthread_join(thread, NULL);
    printf("host %ld\n", (long)memsys_live_blocks());
    return 0;
}
