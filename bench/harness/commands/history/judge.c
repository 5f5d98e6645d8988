/* From series to changes and claims. The claims are about the latest commit: that its runs are
 * sound and whole, and that none of its figures is on a worse level. */
#include "commands/history/past.h"

#include "base/intern_table.h"
#include "benchmark/analysis/row_claims.h"
#include "statistics/statistics.h"

#include <math.h>
#include <stdlib.h>

/* As in `gate`, a pass rules out a change of so many thresholds. */
#define RULED_OUT 3.0
/* In standard deviations: a latest run that is further above its level may be the start of a step.
 */
#define UNUSUAL 4.0
/* In standard deviations: a step below this size can be brought forward or put off by strays, of
 * which so many may come in a row. */
#define FAINT 8.0
enum { MOST_STRAYS = 2 };
enum { SHORTEST_HASH = 7 };

typedef struct judging {
    const past *all;
    past_rules rules;
    past_verdict *verdict;
    const char *latest, *previous; /* commits; the second is NULL if there is only one */
} judging;

const char *past_suspects(const past_change *change)
{
    const char *first = past_short_name(change->first);
    return text_equal(change->earliest->commit, change->first->commit)
               ? first
               : arena_format("one of %s to %s", past_short_name(change->earliest), first);
}

static bool names_run(const char *name, const past_run *run)
{
    return text_equal(name, run->commit) ||
           (strlen(name) >= SHORTEST_HASH && !name[strspn(name, "0123456789abcdef")] &&
            text_after(run->commit, name));
}

/* The last reading of the change from an accepted commit, or SIZE_MAX. A creep's ends move as runs
 * come in, so any later commit can accept it, as far as it had then gone. */
static size_t find_accepted(const judging *by, const past_series *own, const step *change)
{
    const step *end = own->steps.items + own->steps.count;
    size_t limit = change->first == change->last ? change->last + 1
                   : change + 1 < end            ? change[1].first
                                                 : own->count;
    for (size_t i = limit; i-- > change->first;)
        for (size_t a = 0; a < by->rules.accepted.count; a++)
            if (names_run(by->rules.accepted.items[a], own->readings[i].run))
                return i;
    return SIZE_MAX;
}

/* What is added before a logarithm is taken, since a count may be 0. */
static double offset_of(const past_series *own)
{
    return own->figure->floor > 0 ? 1 : 0;
}

static void find_steps(const judging *by, past_series *own)
{
    double *values = arena_alloc(own->count, sizeof *values);
    double *drifts = arena_alloc(own->count, sizeof *drifts);
    size_t *machines = arena_alloc(own->count, sizeof *machines), count = 0;
    intern_table known = {0};
    for (size_t i = 0; i < own->count; i++) {
        values[count] = log(own->readings[i].value + offset_of(own));
        drifts[count] = own->readings[i].drift;
        if (!isfinite(values[count] + drifts[count]))
            continue;
        size_t machine = past_machine_of(own, i);
        machines[count] = intern_add(&known, &machine, sizeof machine);
        own->readings[count++] = own->readings[i];
    }
    own->count = count;
    own->logarithms = values;
    if (count == 0)
        return;
    double share = isnan(by->rules.threshold) ? own->figure->threshold : by->rules.threshold / 100;
    double usual = exp(statistics_median(values, count));
    own->threshold = log1p(fmax(share, own->figure->floor / fmax(usual, own->figure->floor)));
    own->steps = steps_find(
        (step_input){values, machines, drifts, count, own->threshold, own->figure->is_count});
}

static bool is_certain(const past_series *own, const step *change)
{
    return fabs(change->size) >= fmax(own->threshold + change->drift, own->figure->allowance);
}

/* A sharp step's size over the noise, and 0 for any other change. */
static double clarity(const past_series *own, const step *change)
{
    return change->first == change->last && is_certain(own, change)
               ? fabs(change->size) / own->steps.noise
               : 0;
}

/* The reading near the step at which that commit begins, or 0. */
static size_t find_near(const past_series *own, const step *change, const char *commit)
{
    size_t from = change->first > MOST_STRAYS ? change->first - MOST_STRAYS : 1;
    for (size_t i = from; i <= change->first + MOST_STRAYS && i < own->count; i++)
        if (text_equal(own->readings[i].run->commit, commit))
            return i;
    return 0;
}

/* One commit usually moves several figures of an allocator. A faint step therefore takes its commit
 * from the clearest step that is near it and goes the same way. */
static void align_step(const past *all, past_series *own, step *change)
{
    double best = clarity(own, change);
    if (best == 0 || best >= FAINT)
        return;
    size_t first = change->first;
    for (const past_series *other = all->series; other < all->series + all->count; other++) {
        if (!text_equal(other->first->allocator, own->first->allocator))
            continue;
        for (size_t i = 0; i < other->steps.count; i++) {
            const step *each = &other->steps.items[i];
            size_t near = find_near(own, change, other->readings[each->first].run->commit);
            if (near > 0 && each->size * change->size > 0 && clarity(other, each) > best) {
                best = clarity(other, each);
                first = near;
            }
        }
    }
    steps_move(&own->steps, change, first);
}

static past_change describe_change(const judging *by, const past_series *own, const step *found)
{
    double level = own->steps.levels[found->last];
    const past_run *previous = own->readings[found->first - 1].run;
    const past_run *first = own->readings[found->first].run;
    past_run *const *earliest = &by->all->runs[previous->place + 1];
    while (*earliest != first && text_equal((*earliest)->commit, previous->commit))
        earliest++;
    return (past_change){own,
                         previous,
                         first,
                         own->readings[found->last].run,
                         *earliest,
                         expm1(found->size),
                         fdim(exp(level - found->size), offset_of(own)),
                         fdim(exp(level), offset_of(own)),
                         .is_accepted = find_accepted(by, own, found) != SIZE_MAX};
}

static past_change *add_change(const judging *by, const past_series *own, const step *found)
{
    past_change change = describe_change(by, own, found);
    ARENA_APPEND(by->verdict->changes, by->verdict->count, change);
    return &by->verdict->changes[by->verdict->count - 1];
}

/* Lists the changes, and judges each rise that was not accepted by how far the latest level is
 * above that before it. The newest goes first, so that no rise is blamed for what a later one
 * answers for. `level` is NULL if the latest commit lacks the figure. Returns the newest rise that
 * stands, or NULL. */
static const step *judge_steps(const judging *by, const past_series *own, claim *level)
{
    const step *standing = NULL;
    const double *path = own->steps.path;
    double answered = 0;
    for (size_t i = own->steps.count; i-- > 0;) {
        const step *each = &own->steps.items[i];
        past_change *listed = is_certain(own, each) ? add_change(by, own, each) : NULL;
        if (each->size < 0)
            continue;
        size_t accepted = find_accepted(by, own, each);
        double latest = path[own->count - 1] - answered, before = path[each->first - 1];
        double allowed = accepted == SIZE_MAX ? before : path[accepted];
        double rise = latest - allowed;
        /* A machine that slowed down and recovered must leave no room for an older rise. */
        answered += fdim(listed ? allowed : fmin(allowed, latest), before);
        if (rise < own->threshold || (accepted != SIZE_MAX && accepted >= each->last))
            continue;
        answered += rise;
        standing = listed && !standing ? each : standing;
        if (level && listed) {
            listed->fails = true;
            claim_fail(level, "%+.1f%% %s %s; mend it, or pass --accept=%s", 100 * expm1(rise),
                       each->last > each->first ? "in a creep that began at" : "since",
                       past_suspects(listed), past_short_name(listed->last));
        } else if (level) {
            past_change unsure = describe_change(by, own, each);
            claim_doubt(level,
                        "%+.1f%% since %s, which the machine's own speed could explain; give that "
                        "commit to `gate`, or pass --accept=%s",
                        100 * expm1(rise), past_suspects(&unsure), past_short_name(unsure.last));
        }
    }
    return standing;
}

/* Whether a worse level would have shown by now. */
static void judge_evidence(const past_series *own, claim *level)
{
    size_t latest = own->count - 1, alike = 0;
    for (size_t i = 0; i < own->count; i++)
        alike += past_machine_of(own, i) == past_machine_of(own, latest);
    double above = own->logarithms[latest] - own->steps.levels[latest];
    if (alike < STEPS_FEWEST_RUNS)
        claim_doubt(level, "it has %zu run%s %s, and needs %d; add more", alike,
                    alike == 1 ? "" : "s",
                    own->figure->is_count ? "with the latest compiler, libc and seed"
                                          : "on the latest machine",
                    STEPS_FEWEST_RUNS);
    else if (!(own->steps.smallest_seen <= RULED_OUT * own->threshold))
        claim_doubt(level,
                    "its runs differ by %.1f%%, which could hide a step of %.0f%%; add more runs, "
                    "or raise --threshold",
                    100 * own->steps.noise, 100 * expm1(own->steps.smallest_seen));
    else if (!(above <=
               fmin(fmax(UNUSUAL * own->steps.noise, own->threshold), RULED_OUT * own->threshold)))
        claim_doubt(
            level,
            "the latest run is %+.1f%% off its level, and has yet to stay there; add more runs",
            100 * expm1(above));
    else
        claim_pass(level);
}

static claim *add_claim(const judging *by, const past_series *own)
{
    return claims_add(&by->verdict->claims, row_subject(own->first),
                      arena_format("%s %s", own->title, own->figure->name));
}

/* Returns its last run, or NULL if that is not of the latest commit. */
static const past_run *judge_series(const judging *by, const past_series *own)
{
    const past_run *last = own->last_run;
    bool is_current = text_equal(last->commit, by->latest);
    bool has_just_ended = !is_current && by->previous && text_equal(last->commit, by->previous);
    bool is_measured = is_current && own->count > 0 && own->readings[own->count - 1].run == last;
    claim *level = is_measured ? add_claim(by, own) : NULL;
    const step *standing = judge_steps(by, own, level);
    if (is_measured) {
        judge_evidence(own, level);
    } else if (standing) {
        past_change rise = describe_change(by, own, standing);
        (by->rules.allow_missing ? claim_waive : claim_doubt)(
            add_claim(by, own),
            "it was worse since %s, and the latest commit has no such figure; measure it again, "
            "or pass --accept=%s or --allow-missing",
            past_suspects(&rise), past_short_name(rise.last));
    } else if (is_current || has_just_ended) {
        (by->rules.allow_missing ? claim_waive : claim_doubt)(
            add_claim(by, own),
            "the latest commit has no such figure; measure it again, or pass --allow-missing");
    }
    return is_current ? last : NULL;
}

/* The rows of those runs must be as sound as `report` wants them. */
static void judge_rows(const judging *by, const bool *is_latest)
{
    const past *all = by->all;
    text_list files = {0};
    intern_table ids = {0}, paths = {0};
    for (size_t i = 0; i < all->run_count; i++) {
        if (!is_latest[i])
            continue;
        intern_add_text(&ids, all->runs[i]->id);
        if (intern_add_text(&paths, all->runs[i]->file) == files.count)
            text_list_add(&files, all->runs[i]->file);
    }
    results saved;
    problem error;
    if (!results_read(files, &saved, &error))
        give_up("%s", error.text);
    size_t count = 0;
    for (const row *each = saved.rows.items; each < saved.rows.items + saved.rows.count; each++)
        if (intern_find(&ids, each->run_id, strlen(each->run_id)) != INTERN_ABSENT)
            saved.rows.items[count++] = *each;
    saved.rows.count = count;
    cell_set cells = cells_group(saved.rows);
    claim_list sound = row_claims(NULL, &cells), *claims = &by->verdict->claims;
    row_claims_add_files(&sound, NULL, &saved, by->rules.allow_missing);
    /* They come first, since a crash says more than the figure that it left out. */
    for (size_t i = 0; i < claims->count; i++)
        ARENA_APPEND(sound.items, sound.count, claims->items[i]);
    sound.command = claims->command;
    *claims = sound;
}

static int by_first_run(const void *left, const void *right)
{
    const past_change *a = left, *b = right;
    if (a->first != b->first)
        return a->first->place < b->first->place ? -1 : 1;
    return ORDER(a->series, b->series);
}

static void note_unknown_names(const judging *by)
{
    const past *all = by->all;
    for (size_t a = 0; a < by->rules.accepted.count; a++) {
        size_t i = 0;
        while (i < all->run_count && !names_run(by->rules.accepted.items[a], all->runs[i]))
            i++;
        if (i == all->run_count)
            text_list_format(&by->verdict->notes, "--accept: no run is of the commit '%s'.",
                             by->rules.accepted.items[a]);
    }
}

void past_judge(past *all, past_rules rules, past_verdict *verdict)
{
    judging by = {all, rules, verdict, .latest = all->runs[all->run_count - 1]->commit};
    for (size_t i = all->run_count; !by.previous && i-- > 0;)
        by.previous = text_equal(all->runs[i]->commit, by.latest) ? NULL : all->runs[i]->commit;
    for (past_series *each = all->series; each < all->series + all->count; each++)
        find_steps(&by, each);
    for (past_series *each = all->series; each < all->series + all->count; each++)
        for (size_t i = 0; i < each->steps.count; i++)
            align_step(all, each, &each->steps.items[i]);
    /* A run of the latest commit no longer counts once all its cells have been measured again. */
    bool *is_latest = arena_alloc(all->run_count, sizeof *is_latest);
    is_latest[all->run_count - 1] = true;
    size_t current = 0;
    for (past_series *each = all->series; each < all->series + all->count; each++) {
        const past_run *last = judge_series(&by, each);
        current += last != NULL;
        if (last)
            is_latest[last->place] = true;
    }
    if (current == 0)
        claim_doubt(claims_add(&verdict->claims, NULL, "figures"),
                    "the latest commit has none to follow; measure it with `run` or `time`");
    if (current < all->count)
        text_list_format(&verdict->notes, "%zu of the %zu figures ended before the latest commit.",
                         all->count - current, all->count);
    judge_rows(&by, is_latest);
    past_note_breaks(all, false, &verdict->notes);
    past_note_breaks(all, true, &verdict->notes);
    note_unknown_names(&by);
    if (verdict->count > 0)
        qsort(verdict->changes, verdict->count, sizeof *verdict->changes, by_first_run);
}
