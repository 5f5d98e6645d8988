/* Where one machine replaced another, nothing ties the two levels, and the reader must be told. */
#include "commands/history/past.h"

/* Marks each run that begins a commit, if no machine has the figure both before and from there on.
 * `last_on` is room for a number for each machine. */
static void mark_breaks(const past_series *own, size_t *last_on, bool *is_break)
{
    for (size_t i = 0; i < own->count; i++)
        last_on[past_machine_of(own, i)] = i;
    for (size_t i = 1, reach = 0; i < own->count; i++) {
        const past_run *run = own->readings[i].run;
        size_t last = last_on[past_machine_of(own, i - 1)];
        reach = last > reach ? last : reach;
        is_break[run->place] |=
            reach < i && !text_equal(run->commit, own->readings[i - 1].run->commit);
    }
}

void past_note_breaks(const past *all, bool of_counts, text_list *notes)
{
    /* Each run brings at most a machine and a toolchain. */
    size_t *last_on = arena_alloc(2 * all->run_count, sizeof *last_on);
    bool *is_break = arena_alloc(all->run_count, sizeof *is_break);
    for (const past_series *each = all->series; each < all->series + all->count; each++)
        if (each->figure->is_count == of_counts)
            mark_breaks(each, last_on, is_break);
    const past_run *newest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < all->run_count; i++) {
        if (is_break[i] && !(newest && text_equal(newest->commit, all->runs[i]->commit))) {
            newest = all->runs[i];
            count++;
        }
    }
    if (newest)
        text_list_format(
            notes,
            "The %s changed at %s%s, so a step in %s there would not show. "
            "Measure the commit before it again%s.",
            of_counts ? "compiler, libc, architecture or seed" : "machine", past_short_name(newest),
            count > 1 ? arena_format(" (and at %zu more)", count - 1) : "",
            of_counts ? "counts" : "time or memory",
            of_counts ? " with the new one" : " on the new one, or use --timer=instructions");
}
