/* Outboard's options, from the environment of a program that knows nothing of them. */
#include "refsidrv/driver.h"

#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* An empty variable is no variable. */
static const char *text_of(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

/* RefSi's own switches take any value but this one for "on". */
static const char *text_unless_zero(const char *name)
{
    const char *text = getenv(name);
    return text && strcmp(text, "0") != 0 ? text : NULL;
}

static int index_of(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    return -1;
}

static bool read_flag(const char *name, bool *flag)
{
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true", NULL};
    const char *text = text_of(name);
    int index = text ? index_of(text, words) : 0;
    *flag = index % 2;
    return index >= 0 || complain("%s takes 1 or 0, not '%s'", name, text);
}

static bool read_engine(const char *name, ob_engine *engine)
{
    static const char *const words[] = {"auto", "interp", "jit", NULL}; /* ORDER: ob_engine */
    const char *text = text_of(name);
    int index = text ? index_of(text, words) : 0;
    *engine = (ob_engine)index;
    return index >= 0 || complain("%s takes auto, interp or jit, not '%s'", name, text);
}

static bool read_positive(const char *name, uint64_t *number)
{
    const char *text = text_of(name);
    return !text || (ob_number_parse(number, text) && *number) ||
           complain("%s takes a positive number such as 4, 0x1000 or 4M, not '%s'", name, text);
}

/* The host may have chosen a locale that writes numbers otherwise. */
static bool read_seconds(const char *name, double *seconds)
{
    const char *text = text_of(name);
    if (!text)
        return true;
    char *end;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    *seconds = strtod_l(text, &end, plain);
    freelocale(plain);
    return (!*end && isfinite(*seconds) && *seconds > 0) ||
           complain("%s takes a number of seconds such as 10 or 0.5, not '%s'", name, text);
}

static bool read_list(const char *name, const char *separators, word_list *list)
{
    const char *text = text_of(name);
    size_t length = text ? strlen(text) : 0, most = length / 2 + 2;
    const char **next = *list = calloc(1, most * sizeof *next + length + 1);
    if (!next)
        return complain("out of memory");
    char *rest = memcpy(next + most, text ? text : "", length + 1);
    for (const char *word; (word = strsep(&rest, separators));)
        if (*word)
            *next++ = word;
    return true;
}

static bool read_trace(struct settings *settings)
{
    ob_run_options *run = &settings->run;
    ob_error error;
    settings->spike_log = text_unless_zero("SPIKE_SIM_LOG");
    run->trace = text_of("OUTBOARD_TRACE");
    run->trace_function = text_of("OUTBOARD_TRACE_FUNCTION");
    if (run->trace_function && !run->trace && !settings->spike_log)
        return complain("OUTBOARD_TRACE_FUNCTION has no trace to limit; set OUTBOARD_TRACE=FILE");
    return !run->trace ||
           succeeded("OUTBOARD_TRACE", ob_file_check_writable(run->trace, &error), &error);
}

static bool read_threads(struct settings *settings)
{
    uint64_t threads = 1;
    if (!read_positive("OUTBOARD_THREADS", &threads))
        return false;
    if (threads > 1 && (settings->session.check || settings->run.trace || settings->spike_log))
        complain("checks and traces need the harts on one thread, so OUTBOARD_THREADS is ignored");
    else
        settings->session.threads = threads < UINT_MAX ? (unsigned)threads : UINT_MAX;
    return true;
}

/* From this level on, the HALs show the counters of loads, stores and so on. */
static bool counts_events(void)
{
    const char *level = text_of("CA_PROFILE_LEVEL");
    return level && strtol(level, NULL, 10) >= 3;
}

bool settings_read(struct settings *settings)
{
    const char *machine = text_of("OUTBOARD_MACHINE");
    *settings =
        (struct settings){machine ? machine : "refsi", .session = OB_SESSION_OPTIONS_INIT,
                          .run = OB_RUN_OPTIONS_INIT, .debug = text_unless_zero("REFSI_DEBUG")};
    settings->run.gdb = text_of("OUTBOARD_GDB");
    settings->session.profile = text_of("OUTBOARD_PROFILE");
    if (text_unless_zero("SPIKE_SIM_DEBUG"))
        complain("there is no SPIKE_SIM_DEBUG here; OUTBOARD_GDB=PORT waits for GDB instead");
    bool ok = read_list("OUTBOARD_SET", ", \t\n", &settings->changes) &&
              read_list("OUTBOARD_ELF", ":\n", &settings->elves) &&
              read_flag("OUTBOARD_STATS", &settings->stats) &&
              read_flag("OUTBOARD_CHECK", &settings->session.check) &&
              read_flag("OUTBOARD_QUEUE", &settings->queue) &&
              read_engine("OUTBOARD_ENGINE", &settings->session.engine) &&
              read_positive("OUTBOARD_MAX_CYCLES", &settings->run.max_cycles) &&
              read_seconds("OUTBOARD_TIMEOUT", &settings->run.timeout) && read_trace(settings) &&
              read_threads(settings);
    settings->session.usage = settings->stats || counts_events();
    return ok;
}

void settings_free(struct settings *settings)
{
    free(settings->changes);
    free(settings->elves);
}
