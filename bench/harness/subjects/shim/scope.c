/* Takes the programs that lie outside the user's scope off the verdict. One whose file is not known
 * stays, since it may be inside. */
#include "base/intern_table.h"
#include "subjects/shim/session.h"

#include <stdlib.h>

bool session_is_out_of_scope(const shim_session *session, const char *file)
{
    text_list scope = session->request.scope;
    for (size_t i = 0; i < scope.count; i++) {
        const char *rest = text_after(file, scope.items[i]);
        if (rest && (!*rest || *rest == '/' || rest[-1] == '/' || text_equal(rest, " (deleted)")))
            return false;
    }
    return scope.count && *file == '/';
}

/* A launch holds only the end of a long path. */
static bool is_unseen_outside(const shim_session *session, const shim_unseen *unseen)
{
    char file[PATH_MAX];
    return *unseen->program == '/' &&
           strlen(unseen->program) < sizeof(segment_launch){0}.program - 1 &&
           realpath(unseen->program, file) && session_is_out_of_scope(session, file);
}

void session_apply_scope(const shim_session *session, shim_counts *counts)
{
    if (!session->request.scope.count)
        return;
    intern_table inside = {0}, outside = {0};
    for (size_t i = 0; i < counts->process_count; i++) {
        const shim_process *process = &counts->processes[i];
        intern_add(process->is_out_of_scope ? &outside : &inside, &process->pid, sizeof(pid_t));
    }
    bool has_ended = !session_is_running(session->expected ?: session_read_slot(session, 0)->pid);
    size_t kept = 0;
    for (size_t i = 0; i < counts->unseen_count; i++) {
        bool is_outside = is_unseen_outside(session, &counts->unseen[i]);
        intern_add(is_outside ? &outside : &inside, &counts->unseen[i].pid, sizeof(pid_t));
        bool is_survivor = is_outside && has_ended && session_is_running(counts->unseen[i].pid);
        if (is_survivor)
            counts->unseen[i].cause =
                "it outlived the program, and may yet start one that is in scope; use --wait";
        if (!is_outside || is_survivor)
            counts->unseen[kept++] = counts->unseen[i];
    }
    counts->unseen_count = kept;
    kept = 0;
    for (size_t i = 0; i < counts->problem_count; i++) {
        const pid_t *pid = &counts->problems[i].pid;
        if (intern_find(&outside, pid, sizeof *pid) == INTERN_ABSENT ||
            intern_find(&inside, pid, sizeof *pid) != INTERN_ABSENT)
            counts->problems[kept++] = counts->problems[i];
    }
    counts->problem_count = kept;
}
