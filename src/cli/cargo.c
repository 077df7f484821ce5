#include "cli/cargo.h"

#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((format(printf, 1, 2))) static char *text_of(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    return text;
}

/* Reproducible builds set a time that nothing may be newer than. */
static int64_t time_of(const struct stat *about)
{
    const char *text = getenv("SOURCE_DATE_EPOCH");
    uint64_t latest;
    return text && ob_number_parse(&latest, text) && latest < (uint64_t)about->st_mtime
               ? (int64_t)latest
               : about->st_mtime;
}

static bool add_found(struct cargo *cargo, const FTSENT *found, const char *top, size_t top_length)
{
    const struct stat *about = found->fts_statp;
    bool is_folder = found->fts_info == FTS_D;
    if (found->fts_info == FTS_DP)
        return true;
    if (found->fts_errno || found->fts_info == FTS_SLNONE)
        return complain("cannot read %s: %s", found->fts_path,
                        strerror(found->fts_errno ? found->fts_errno : ENOENT));
    if (found->fts_info == FTS_DC)
        return complain("%s links to a folder that it is in", found->fts_path);
    if (!is_folder && found->fts_info != FTS_F)
        return complain("%s is neither a regular file nor a folder", found->fts_path);
    if (about->st_dev == cargo->image.st_dev && about->st_ino == cargo->image.st_ino)
        return found->fts_level || complain("%s cannot be placed in itself", found->fts_path);

    size_t size = is_folder ? 0 : about->st_size;
    cargo->bytes += size;
    if (cargo->bytes > OB_MAX_VOLUME_SIZE)
        return complain("with %s the files pass 1 GiB, which is the limit of an image",
                        found->fts_path);
    if (cargo->count == OB_MAX_VOLUME_ENTRIES) /* links can make a few folders into billions */
        return complain(
            "with %s the files and folders pass 250,000, which is the limit of an image",
            found->fts_path);
    cargo->items = reallocarray(cargo->items, cargo->count + 1, sizeof *cargo->items);
    cargo->sources = reallocarray(cargo->sources, cargo->count + 1, sizeof *cargo->sources);
    if (!cargo->items || !cargo->sources)
        abort();
    const char *below = found->fts_level ? found->fts_path + top_length : "";
    below += strspn(below, "/");
    char *path = text_of("%s%s%s%s", top, *below ? "/" : "", below, is_folder ? "/" : "");
    cargo->sources[cargo->count] = text_of("%s", found->fts_path);
    cargo->items[cargo->count++] = (ob_volume_item){path, NULL, size, time_of(about)};
    return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* `top` is the path that the source itself is to have in the image. */
static bool add_tree(struct cargo *cargo, const char *source, const char *top)
{
    FTS *walk = fts_open((char *[]){(char *)source, NULL}, FTS_LOGICAL, compare_names);
    if (!walk)
        return complain("cannot read '%s': %s", source, strerror(errno));
    size_t length = strlen(source);
    while (length && source[length - 1] == '/')
        length--;
    bool is_well = true;
    for (const FTSENT *found; is_well && (found = fts_read(walk));)
        is_well = add_found(cargo, found, top, length);
    fts_close(walk);
    return is_well;
}

bool cargo_add(struct cargo *cargo, const char *into, const char *argument)
{
    /* A file that really has '=' in its name is that file. */
    const char *equals = access(argument, F_OK) == 0 ? NULL : strchr(argument, '=');
    const char *source = equals ? equals + 1 : argument;
    int length = equals ? (int)(equals - argument) : 0;
    char *copy = text_of("%s", source);
    const char *name = !length || argument[length - 1] == '/' ? basename(copy) : "";
    const char *slash = *into && into[strlen(into) - 1] != '/' ? "/" : "";
    char *top =
        text_of("%s%s%.*s%s", into, slash, length, argument, strcmp(name, "..") != 0 ? name : ".");
    bool is_well = add_tree(cargo, source, top);
    free(top);
    free(copy);
    return is_well;
}

static bool read_item(ob_volume_item *item, const char *source)
{
    FILE *file = fopen(source, "r");
    if (!file)
        return complain("cannot read %s: %s", source, strerror(errno));
    void *data = malloc(item->size + 1);
    if (!data)
        abort();
    item->data = data;
    bool is_whole = fread(data, 1, item->size + 1, file) == item->size;
    if (!is_whole)
        complain("cannot read %s: %s", source,
                 ferror(file) ? strerror(errno) : "its size has changed");
    fclose(file);
    return is_whole;
}

bool cargo_read(struct cargo *cargo)
{
    for (size_t i = 0; i < cargo->count; i++)
        if (cargo->items[i].size && !read_item(&cargo->items[i], cargo->sources[i]))
            return false;
    return true;
}
