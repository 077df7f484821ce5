#include "inspect/quote.h"

#include "base/text.h"

enum { MAX_SOURCE_SIZE = 16 << 20 };

struct bytes quote_read_source(const char *path)
{
    struct bytes source = {0};
    if (file_is_regular(path))
        file_read(&source, path, MAX_SOURCE_SIZE, NULL);
    return source;
}

struct quote quote_line(const struct bytes *source, unsigned line)
{
    const char *text = (const char *)source->data;
    for (unsigned i = 1; i < line && text; i++)
        text = (text = strchr(text, '\n')) ? text + 1 : NULL;
    struct quote quote = {text != NULL};
    if (!text)
        return quote;
    text += strspn(text, " \t");
    snprintf(quote.text, sizeof quote.text, "%.*s", (int)strcspn(text, "\n"), text);
    trim(quote.text);
    return quote;
}
