/* Two places for a pointer, in a library that is loaded late. */
#define EXPORT __attribute__((visibility("default")))

EXPORT void **global_place(void);
EXPORT void **local_place(void);

void **global_place(void)
{
    static void *place;
    return &place;
}

void **local_place(void)
{
    static __thread void *place;
    return &place;
}
