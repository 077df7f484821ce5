#include "machine/entries.h"

#include "base/error.h"
#include "base/file.h"
#include <ctype.h>
#include <dirent.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

enum { MAX_FILE_SIZE = 1 << 20, MAX_EXTENDS = 8, MAX_LINE = MAX_VALUE - 2 };

/* One pass of inih over one file. */
struct reader {
    struct entries *entries;
    const char *next; /* the text not yet read */
    const char *source;
    int line;
    char text[MAX_VALUE]; /* that line, without its comment */
    ob_status status;
    ob_error *error;
};

ob_status entry_blame(const struct entry *entry, ob_error *error)
{
    if (entry->line)
        error_prefix(error, "%s:%d: ", entry->source, entry->line);
    else
        error_prefix(error, "%s: ", entry->source);
    return OB_ERROR_FORMAT;
}

const struct entry *entries_find(const struct entries *entries, const char *section,
                                 const char *key)
{
    for (size_t i = 0; i < entries->count; i++) {
        const struct entry *entry = &entries->items[i];
        if (strcmp(entry->section, section) == 0 && (!key || strcmp(entry->key, key) == 0))
            return entry;
    }
    return NULL;
}

/* Adds an entry, or replaces the one that it overrides. */
static ob_status put(struct entries *entries, const struct entry *entry, ob_error *error)
{
    const struct entry *old = entries_find(entries, entry->section, entry->key);
    if (old && old->source == entry->source)
        return FAIL(error, OB_ERROR_FORMAT, "%s.%s was already set on line %d; remove one of them",
                    entry->section, entry->key, old->line);
    if (!old && entries->count == MAX_ENTRIES)
        return FAIL(error, OB_ERROR_FORMAT, "a machine has at most %d keys", MAX_ENTRIES);
    struct entry *slot = &entries->items[old ? (size_t)(old - entries->items) : entries->count++];
    *slot = *entry;
    slot->age = ++entries->age;
    return OB_OK;
}

/* Text from a web page or a word processor has characters that only look like the right ones. */
static ob_status check_ascii(const char *text, ob_error *error)
{
    for (const char *at = text; *at; at++)
        if (!isascii(*at))
            return FAIL(error, OB_ERROR_FORMAT,
                        "'%s' has a character that is not ASCII, such as a curly quote or a "
                        "no-break space; type it again",
                        text);
    return OB_OK;
}

static ob_status copy_name(char name[MAX_NAME], const char *text, ob_error *error)
{
    char buffer[MAX_VALUE];
    TRY(check_ascii(text, error));
    snprintf(buffer, sizeof buffer, "%s", text);
    const char *word = trim(buffer);
    size_t length = 0;
    for (; length < MAX_NAME - 1 && (isalnum((unsigned char)word[length]) || word[length] == '_');
         length++)
        name[length] = (char)tolower((unsigned char)word[length]);
    name[length] = '\0';
    if (word[length] || !isalpha((unsigned char)*word))
        return FAIL(error, OB_ERROR_FORMAT,
                    "'%s' is not a name: start with a letter, and use up to %d letters, digits "
                    "and underscores",
                    word, MAX_NAME - 1);
    return OB_OK;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

static bool is_quoted(const char *text)
{
    return is_quote(text[0]) && text[1] && text[strlen(text) - 1] == text[0];
}

/* Whether nothing follows on this line but blanks and a comment, which needs a blank before it. */
static bool ends_line(const char *text)
{
    size_t blanks = strspn(text, " \t");
    return strchr(blanks ? "\r\n#;" : "\r\n", text[blanks]);
}

/* The first such quote that nothing but a comment follows on the line; NULL if there is none. */
static const char *closing_quote(const char *text, char quote)
{
    for (; !strchr("\r\n", *text); text++)
        if (*text == quote && ends_line(text + 1))
            return text;
    return NULL;
}

/* Only these may have any text in them. */
static bool is_free_text(const struct entry *entry)
{
    static const char *const keys[] = {"name", "description", "extends", NULL};
    return strcmp(entry->section, "machine") == 0 && word_index(keys, entry->key) >= 0;
}

/* It accepts only what entries_format can write so that it reads back the same. */
static ob_status add(struct entries *entries, struct entry entry, const char *section,
                     const char *key, const char *value, ob_error *error)
{
    enum { MAX_PAIR = MAX_VALUE - 8 };
    if (!*section)
        return FAIL(error, OB_ERROR_FORMAT, "'%s' stands before any [section]", key);
    TRY(copy_name(entry.section, section, error));
    TRY(copy_name(entry.key, key, error));
    if (strlen(entry.key) + strlen(value) - 2 * is_quoted(value) > MAX_PAIR ||
        strpbrk(value, "\r\n"))
        return FAIL(error, OB_ERROR_FORMAT,
                    "a key and its value must be on one line, and have at most %d bytes together",
                    MAX_PAIR);
    if (!is_free_text(&entry))
        TRY(check_ascii(value, error));

    char buffer[MAX_VALUE];
    snprintf(buffer, sizeof buffer, "%s", value);
    char *text = trim(buffer);
    if (is_quoted(text)) {
        text[strlen(text) - 1] = '\0';
        text++;
    }
    const char *quote = closing_quote(text, '"');
    if (quote && strpbrk(quote, "#;"))
        return FAIL(error, OB_ERROR_FORMAT,
                    "in a value, # or ; cannot follow a \"; use ' for that");
    snprintf(entry.value, sizeof entry.value, "%s", text);
    return put(entries, &entry, error);
}

/* What follows the key on a line; NULL if it has no key. */
static const char *value_in(const char *line)
{
    const char *sign = line + strcspn(line, "=:#;\r\n");
    return *sign == '=' || *sign == ':' ? sign + 1 + strspn(sign + 1, " \t") : NULL;
}

/* Where a line's text ends, and any comment starts. Within a quoted value there is none. */
static const char *end_of_text(const char *line)
{
    const char *value = value_in(line);
    const char *end = value && is_quote(*value) ? closing_quote(value + 1, *value) : NULL;
    if (end || *line == '#' || *line == ';')
        return end ? end + 1 : line;
    for (end = line; !ends_line(end); end += MAX(strspn(end, " \t"), 1))
        continue;
    return end;
}

static ob_status take_line(struct reader *reader)
{
    const char *start = reader->next + strspn(reader->next, " \t");
    const char *end = start + strcspn(start, "\r\n");
    int length = (int)(end_of_text(start) - start);
    reader->next = end + (end[0] == '\r' && end[1] == '\n') + (*end != '\0');
    reader->line++;
    if (length > MAX_LINE)
        return FAIL(reader->error, OB_ERROR_FORMAT,
                    "a line has at most %d bytes, besides its comment", MAX_LINE);
    snprintf(reader->text, sizeof reader->text, "%.*s", length, start);
    if (*start == '[' || !value_in(reader->text))
        TRY(check_ascii(reader->text, reader->error));
    const char *bracket = *start == '[' ? strchr(reader->text, ']') : NULL;
    if (bracket && bracket[1] && bracket[1] != ';' && bracket[1] != '#')
        return FAIL(reader->error, OB_ERROR_FORMAT, "a [section] needs a line of its own");
    return OB_OK;
}

/*
 * Hands inih the next line, less its indentation, which inih would take for a continuation, and its
 * comment, which inih allows only after ';'.
 */
static char *read_line(char *line, int capacity, void *context)
{
    struct reader *reader = context;
    if (!*reader->next || reader->status != OB_OK || (reader->status = take_line(reader)) != OB_OK)
        return NULL;
    snprintf(line, (size_t)capacity, "%s", reader->text);
    return line;
}

static int accept_pair(void *context, const char *section, const char *key, const char *value)
{
    struct reader *reader = context;
    struct entry place = {.source = reader->source, .line = reader->line};
    const char *whole = value_in(reader->text); /* inih cuts at a ';' even within quotes */
    reader->status =
        add(reader->entries, place, section, key, whole ? whole : value, reader->error);
    return 1;
}

static const char *remember_source(struct entries *entries, const char *prefix, const char *name)
{
    strings_add(&entries->sources, "%s%s", prefix, name);
    return entries->sources.failed ? NULL : entries->sources.items[entries->sources.count - 1];
}

static ob_status read_named(struct entries *entries, const char *name, const char *folder,
                            unsigned depth, ob_error *error);

/* Without its folder or its ending, and with nothing that could not be written as a value. */
static void name_after_file(char name[MAX_VALUE], const char *path)
{
    const char *file = basename(path);
    const char *ending = ends_with(file, ".ini") ? strrchr(file, '.') : strcasestr(file, ".ini.");
    snprintf(name, MAX_VALUE / 2, "%.*s", ending ? (int)(ending - file) : MAX_VALUE, file);
    ob_text_make_printable(name, "");
    for (char *quote = name; (quote = strchr(quote, '"'));)
        *quote = '?';
}

/* Lays one file's own entries over those of the machine that it extends. */
static ob_status merge(struct entries *entries, const struct entries *own, const char *source,
                       unsigned depth, ob_error *error)
{
    const struct entry *format = entries_find(own, "machine", "format");
    uint64_t version;
    if (format && ob_number_parse(&version, format->value) && version > MACHINE_FORMAT) {
        error_set(error, OB_ERROR_FORMAT, "format %s needs a newer Outboard; this one reads %d",
                  format->value, MACHINE_FORMAT);
        return entry_blame(format, error);
    }

    const struct entry *parent = entries_find(own, "machine", "extends");
    if (parent) {
        bool is_path = strpbrk(parent->value, "/.") != NULL;
        if (!is_path && check_ascii(parent->value, error) != OB_OK)
            return entry_blame(parent, error);
        if (depth == MAX_EXTENDS) {
            error_set(error, OB_ERROR_FORMAT,
                      "`extends` goes in a circle, or past the limit of %d deep", MAX_EXTENDS);
            return entry_blame(parent, error);
        }
        ob_status status =
            read_named(entries, parent->value, path_folder(source).text, depth + 1, error);
        if (status != OB_OK)
            return status == OB_ERROR_FORMAT ? status : entry_blame(parent, error);
    }

    /* A name is never inherited: without one, a machine goes by its file's. */
    struct entry name = {.section = "machine", .key = "name", .source = source};
    name_after_file(name.value, source);
    if (!entries_find(own, "machine", "name") && put(entries, &name, error) != OB_OK)
        return entry_blame(&name, error);

    for (size_t i = 0; i < own->count; i++)
        if (&own->items[i] != parent && put(entries, &own->items[i], error) != OB_OK)
            return entry_blame(&own->items[i], error);
    return OB_OK;
}

static ob_status parse(struct entries *entries, const char *text, const char *origin,
                       unsigned depth, ob_error *error)
{
    struct entries *own = calloc(1, sizeof *own);
    struct reader reader = {own, text, remember_source(entries, "", origin), .error = error};
    if (!own || !reader.source) {
        free(own);
        return OUT_OF_MEMORY(error);
    }
    if (starts_with(text, "\xef\xbb\xbf"))
        reader.next += 3;

    int bad_line = ini_parse_stream(read_line, &reader, accept_pair, &reader);
    if (bad_line) {
        reader.line = bad_line;
        reader.status = FAIL(error, OB_ERROR_FORMAT,
                             "expected [section], key = value, or a comment after ; or #");
    }
    if (reader.status != OB_OK)
        error_prefix(error, "%s:%d: ", origin, reader.line);
    else
        reader.status = merge(entries, own, reader.source, depth, error);
    free(own);
    return reader.status;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void builtin_machine_names(struct strings *names)
{
    struct dirent **files;
    int count = scandir(path_of_resource("machines").text, &files, NULL, NULL);
    for (int i = 0; i < count; i++) {
        const char *file = files[i]->d_name;
        if (ends_with(file, ".ini"))
            strings_add(names, "%.*s", (int)strlen(file) - 4, file);
        free(files[i]);
    }
    if (count >= 0)
        free(files);
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, by_name);
}

/* A built-in machine's name comes first; anything else is a path, from `folder` if there is one. */
static ob_status locate(struct path *path, struct entries *entries, const char *name,
                        const char *folder, ob_error *error)
{
    struct strings builtin = {0};
    builtin_machine_names(&builtin);
    const char *const *names = (const char *const *)builtin.items;
    int index = names ? word_index(names, name) : -1;
    if (index >= 0) {
        *path = path_format("%s/%s.ini", path_of_resource("machines").text, names[index]);
    } else {
        *path =
            folder && *name != '/' ? path_format("%s/%s", folder, name) : path_format("%s", name);
        strings_add(&entries->files, "%s", path->text);
    }

    ob_status status = OB_OK;
    struct stat about;
    if (index < 0 && entries->is_recorded) {
        status =
            FAIL(error, OB_ERROR_NOT_FOUND, "a program's record of its machine cannot name a file");
    } else if (!strpbrk(name, "/.") && (!*name || stat(path->text, &about) != 0)) {
        status = FAIL(error, OB_ERROR_NOT_FOUND, "unknown machine '%s'; ", name);
        if (names) {
            error_append(error, "give the path of a machine file, or one of ");
            error_append_words(error, names);
        } else {
            error_append(error, "the built-in ones are missing from %s",
                         path_of_resource("machines").text);
        }
    }
    strings_free(&builtin);
    return status;
}

static ob_status read_named(struct entries *entries, const char *name, const char *folder,
                            unsigned depth, ob_error *error)
{
    struct path path;
    struct bytes file;
    TRY(locate(&path, entries, name, folder, error));
    TRY(file_read(&file, path.text, MAX_FILE_SIZE, error));
    const char *text = (const char *)file.data;
    ob_status status =
        strlen(text) == file.size
            ? parse(entries, text, path.text, depth, error)
            : FAIL(error, OB_ERROR_FORMAT,
                   "%s is not UTF-8 text; if it is a machine file, save it as that", path.text);
    free(file.data);
    return status;
}

ob_status entries_read(struct entries *entries, const char *name, ob_error *error)
{
    return read_named(entries, name, NULL, 0, error);
}

ob_status entries_parse(struct entries *entries, const char *text, const char *origin,
                        ob_error *error)
{
    entries->is_recorded = true;
    return parse(entries, text, origin, 0, error);
}

ob_status entries_set(struct entries *entries, const char *setting, ob_error *error)
{
    struct entry place = {.source = remember_source(entries, "--set ", setting)};
    if (!place.source)
        return OUT_OF_MEMORY(error);
    char section[64], key[64];
    int used = 0;
    if (sscanf(setting, "%63[^.=].%63[^=]=%n", section, key, &used) != 2 || !used)
        return FAIL(error, OB_ERROR_ARGUMENT, "%s: expected SECTION.KEY=VALUE, as in core.vlen=256",
                    place.source);
    return add(entries, place, section, key, setting + used, error) == OB_OK
               ? OB_OK
               : entry_blame(&place, error);
}

void entries_free(struct entries *entries)
{
    if (!entries)
        return;
    strings_free(&entries->sources);
    strings_free(&entries->files);
    free(entries);
}

/* Whether reading it back would take it for a comment, or take something off its ends. */
static bool needs_quotes(const char *value)
{
    return *value && (strpbrk(value, "#;") || is_quote(*value) || isspace((unsigned char)*value) ||
                      isspace((unsigned char)value[strlen(value) - 1]));
}

char *entries_format(const struct entries *entries)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    const struct entry *end = entries->items + entries->count;
    for (const struct entry *first = entries->items; first < end; first++) {
        if (entries_find(entries, first->section, NULL) != first)
            continue;
        fprintf(out, "%s[%s]\n", first == entries->items ? "" : "\n", first->section);
        if (strcmp(first->section, "machine") == 0 && !entries_find(entries, "machine", "format"))
            fprintf(out, "format = %d\n", MACHINE_FORMAT);
        for (const struct entry *entry = first; entry < end; entry++)
            if (strcmp(entry->section, first->section) == 0)
                fprintf(out, needs_quotes(entry->value) ? "%s = \"%s\"\n" : "%s = %s\n", entry->key,
                        entry->value);
    }
    fclose(out);
    return text;
}
