/* The `snapshot` command: a report on a program that runs under `exec`. */
#include "base/command.h"
#include "base/output.h"
#include "process/control_socket.h"
#include "program/collect/parts.h"
#include "program/present/document.h"
#include "program/present/report_text.h"
#include "program/report/report_json.h"
#include "render/terminal.h"

#include <limits.h>

typedef struct snapshot_settings {
    const char *json, *html;
    int64_t top;
    bool lost;
} snapshot_settings;

static const option options[] = {
    {"lost", NULL, OPTION_FLAG, offsetof(snapshot_settings, lost),
     .help = "Stop the program for a scan, and fail if it has lost blocks"},
    {"json", "FILE", OPTION_FILE, offsetof(snapshot_settings, json),
     .help = "Write the report there, as JSON"},
    {"html", "FILE", OPTION_FILE, offsetof(snapshot_settings, html),
     .help = "Write the report there, as one self-contained page"},
    {"top", "N", OPTION_COUNT, offsetof(snapshot_settings, top),
     "How many stacks or sites to print; 0 is all", "10", .lowest = 0, .highest = 1e6},
    {0}};

static int run(const void *given, text_list operands)
{
    const snapshot_settings *settings = given;
    double pid;
    problem error;
    if (operands.count != 1)
        give_up("snapshot needs the id of one process, as in: %s snapshot 4242",
                command_program_name());
    if (!quantity_parse(operands.items[0], QUANTITY_COUNT, 1, INT_MAX, &pid, &error))
        give_up("the process id: %s", error.text);
    output *json = output_open(settings->json);
    output *html = output_open(settings->html);
    control_request asked = {json || html ? DETAIL_GRAPHS : DETAIL_SITES, (uint32_t)settings->top,
                             settings->lost};
    const char *name = shim_name_in((pid_t)pid, &error);
    FILE *reply = name ? control_socket_ask(name, asked, &error) : NULL;
    const program_report *report =
        reply ? report_read_json(reply, "the answer of its exec", &error) : NULL;
    if (!report)
        give_up("no snapshot of process %d: %s", (int)pid, error.text);
    fclose(reply);
    page screen = terminal_page(output_for_people());
    if (json)
        report_save(json, report);
    else
        report_write_text(&screen, report);
    if (html)
        document_write(html->stream, report);
    return settings->lost ? report_conclude(report, screen.stream, NULL) : EXIT_WELL;
}

const command snapshot_command = {
    .name = "snapshot",
    .summary = "Report on a program that runs under exec, without stopping it",
    .operands = "PID",
    .description =
        "PID is any process of the program, or the exec itself, which must be the same user's. The "
        "report has the counters so far. If exec takes stacks it also has what is live, by stack, "
        "and with --watch what keeps growing. The program gets no signal.",
    .example = "snapshot --html=now.html 4242",
    .options = options,
    .settings_size = sizeof(snapshot_settings),
    .run = run,
};
