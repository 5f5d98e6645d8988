#include "cli/refusal.h"

#include "base/output.h"
#include "outcome/outcome.h"

static struct {
    const command *which; /* NULL unless it judges */
    const char *json, *junit;
    text_list others; /* the files that it may read, or write something else to */
} asked = {.json = "", .junit = ""};

static json_t *new_document(void)
{
    return json_pack("{si ss sn sn sn}", "format", 1, "command", asked.which->name, "exit_status",
                     "summary", "error");
}

/* Those of a comparison's keys that repeat the outcome. */
static void set_if_present(json_t *document, const char *key, json_t *value)
{
    if (json_object_get(document, key) && json_object_get(document, "error"))
        json_object_set(document, key, value);
    json_decref(value);
}

static void conclude(const char *cause, bool keeps_figures)
{
    claim_list claims = {.command = asked.which->name};
    claim_doubt(claims_add(&claims, NULL, asked.which->name), "%s", cause);
    const char *summary = "it could not do its job";
    /* exec leaves standard output to its program. */
    bool is_taken = text_equal(asked.which->name, "exec") || text_equal(asked.json, "-") ||
                    text_equal(asked.junit, "-");
    FILE *screen = is_taken ? stderr : output_for_people();
    output_drop_all();
    output *json = output_reopen(asked.json, "{", asked.others);
    output *junit = output_reopen(asked.junit, "<?xml", asked.others);
    if (json) {
        json_t *document = keeps_figures ? json_load_file(json->target, 0, NULL) : NULL;
        document = document ? document : new_document();
        set_if_present(document, "exit_status", json_integer(EXIT_TROUBLE));
        set_if_present(document, "summary", output_json_text(outcome_line(&claims, summary)));
        set_if_present(document, "error", output_json_text(cause));
        json_object_set_new(document, "outcome", outcome_to_json(&claims));
        output_write_json(json, document);
    }
    output_finish_all(outcome_conclude(&claims, summary, screen, junit ? junit->stream : NULL));
}

static void refuse(const char *cause)
{
    conclude(cause, false);
}

void refusal_prepare(const command *which, const void *settings, text_list operands)
{
    bool has_junit = false;
    for (const option *row = command_options(which); row && row->name; row++) {
        if (row->type != OPTION_FILE)
            continue;
        const char *path = *(const char *const *)((const char *)settings + row->offset);
        has_junit |= text_equal(row->name, "junit");
        if (text_equal(row->name, "junit"))
            asked.junit = path ? path : "";
        else if (text_equal(row->name, "json"))
            asked.json = path ? path : "";
        else if (path)
            text_list_add(&asked.others, path);
    }
    if (!has_junit || (which->judges && !which->judges(settings)))
        return;
    for (size_t i = 0; i < operands.count; i++)
        text_list_add(&asked.others, operands.items[i]);
    asked.which = which;
    problem_set_last_word(refuse);
}

void refusal_confirm(int status)
{
    problem_set_last_word(NULL);
    if (asked.which && status == EXIT_TROUBLE && outcome_has_passed())
        conclude("an output could not be written", true);
}
