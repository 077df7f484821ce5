/* The page: the files of this folder, which the assembler takes in, around a profile's data. */
#include "profile/page/page.h"

enum { MAX_DATA_SIZE = 4500000, TRIAL_DETAIL = 512, FULL_DETAIL = 8192 };

#define PART(file) ".incbin \"profile/page/" file "\"\n"
#define EMBED(name, parts)                                          \
    extern const char name[] __attribute__((visibility("hidden"))); \
    __asm__(".pushsection .rodata\n" #name ":\n" parts ".byte 0\n.popsection")

EMBED(page_html, PART("page.html"));
EMBED(page_style, PART("page.css"));
EMBED(page_script, PART("state.js") PART("summary.js") PART("timeline.js") PART("flame.js")
                       PART("table.js") PART("source.js"));

/* Without a "<", nothing in the data can end the element that it is in. */
#define LESS_THAN "\\u003c"

static size_t escaped_size(const char *json)
{
    size_t size = 0;
    for (; *json; json++)
        size += *json == '<' ? strlen(LESS_THAN) : 1;
    return size;
}

static void print_escaped(const char *json, FILE *out)
{
    for (; *json; json++)
        if (*json == '<')
            fputs(LESS_THAN, out);
        else
            fputc_unlocked(*json, out);
}

/* Returns what follows the mark. */
static const char *print_up_to(const char *text, const char *mark, FILE *out)
{
    const char *end = strstr(text, mark);
    fwrite(text, 1, (size_t)(end - text), out);
    return end + strlen(mark);
}

/* As detailed as fits. A small trial comes first, so that far too much is never built. */
static ob_status fitting_data(char **json, const struct selection *chosen, ob_error *error)
{
    for (size_t detail = TRIAL_DETAIL, tries = 0;; tries++) {
        TRY(page_data(json, chosen, detail, error));
        size_t size = escaped_size(*json);
        if ((tries && size <= MAX_DATA_SIZE) || !detail)
            return OB_OK;
        free(*json);
        detail = MIN(detail * MAX_DATA_SIZE / MAX(size, 1) * 3 / 4, FULL_DETAIL);
    }
}

ob_status write_page(const ob_report *report, FILE *out, ob_error *error)
{
    char *json;
    TRY(fitting_data(&json, &report->chosen, error));
    const char *rest = print_up_to(page_html, "@style@", out);
    fputs(page_style, out);
    rest = print_up_to(rest, "@data@", out);
    print_escaped(json, out);
    rest = print_up_to(rest, "@script@", out);
    fputs(page_script, out);
    fputs(rest, out);
    free(json);
    return OB_OK;
}
