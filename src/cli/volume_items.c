#include "cli/volume_items.h"

#include "cli/memory.h"
#include "cli/messages.h"
#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reproducible builds set a time that nothing may be newer than. */
static int64_t time_of(const struct stat *about)
{
    const char *text = getenv("SOURCE_DATE_EPOCH");
    uint64_t latest;
    return text && ob_number_parse(&latest, text) && latest < (uint64_t)about->st_mtime
               ? (int64_t)latest
               : about->st_mtime;
}

static bool add_found(struct volume_items *files, const FTSENT *found, const char *top,
                      size_t top_length)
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
    if (about->st_dev == files->image.st_dev && about->st_ino == files->image.st_ino)
        return found->fts_level || complain("%s cannot be placed in itself", found->fts_path);

    size_t size = is_folder ? 0 : about->st_size;
    files->bytes += size;
    if (files->bytes > OB_MAX_VOLUME_SIZE)
        return complain("with %s the files pass 1 GiB, which is the limit of an image",
                        found->fts_path);
    if (files->count == OB_MAX_VOLUME_ENTRIES) /* links can make a few folders into billions */
        return complain(
            "with %s the files and folders pass 250,000, which is the limit of an image",
            found->fts_path);
    files->items = resize(files->items, files->count + 1, sizeof *files->items);
    files->sources = resize(files->sources, files->count + 1, sizeof *files->sources);
    const char *below = found->fts_level ? found->fts_path + top_length : "";
    below += strspn(below, "/");
    char *path = text_of("%s%s%s%s", top, *below ? "/" : "", below, is_folder ? "/" : "");
    files->sources[files->count] = text_of("%s", found->fts_path);
    files->items[files->count++] = (ob_volume_item){path, NULL, size, time_of(about)};
    return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* `top` is the path that the source itself is to have in the image. */
static bool add_tree(struct volume_items *files, const char *source, const char *top)
{
    FTS *walk = fts_open((char *[]){(char *)source, NULL}, FTS_LOGICAL, compare_names);
    if (!walk)
        return complain("cannot read '%s': %s", source, strerror(errno));
    size_t length = strlen(source);
    while (length && source[length - 1] == '/')
        length--;
    bool ok = true;
    for (const FTSENT *found; ok && (found = fts_read(walk));)
        ok = add_found(files, found, top, length);
    fts_close(walk);
    return ok;
}

/* A file that really has '=' in its name is that file. */
const char *volume_item_source(const char *argument)
{
    const char *equals = strchr(argument, '=');
    return equals && access(argument, F_OK) != 0 ? equals + 1 : argument;
}

bool volume_items_add(struct volume_items *files, const char *into, const char *argument)
{
    const char *source = volume_item_source(argument);
    int length = source == argument ? 0 : (int)(source - 1 - argument); /* of the PATH */
    char *copy = text_of("%s", source);
    const char *name = !length || argument[length - 1] == '/' ? basename(copy) : "";
    const char *slash = *into && into[strlen(into) - 1] != '/' ? "/" : "";
    char *top =
        text_of("%s%s%.*s%s", into, slash, length, argument, strcmp(name, "..") != 0 ? name : ".");
    bool ok = add_tree(files, source, top);
    free(top);
    free(copy);
    return ok;
}

static bool read_item(ob_volume_item *item, const char *source)
{
    FILE *file = fopen(source, "r");
    if (!file)
        return complain("cannot read %s: %s", source, strerror(errno));
    void *data = allocate(item->size + 1, 1);
    item->data = data;
    bool is_whole = fread(data, 1, item->size + 1, file) == item->size;
    if (!is_whole)
        complain("cannot read %s: %s", source,
                 ferror(file) ? strerror(errno) : "its size has changed");
    fclose(file);
    return is_whole;
}

bool volume_items_read(struct volume_items *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].size && !read_item(&files->items[i], files->sources[i]))
            return false;
    return true;
}
