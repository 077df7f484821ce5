#include "cli/files.h"

#include "cli/memory.h"
#include "cli/messages.h"
#include <outboard/build.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

const char *input_path(const char *path)
{
    return strcmp(path, "-") == 0 ? "/dev/stdin" : path;
}

const char *output_path(const char *path)
{
    return strcmp(path, "-") == 0 ? "/dev/stdout" : path;
}

bool has_ending(const char *path, const char *ending)
{
    size_t length = strlen(path);
    return length >= strlen(ending) && strcasecmp(path + length - strlen(ending), ending) == 0;
}

bool names_another_format(const char *path)
{
    static const char *const endings[] = {".jpg", ".jpeg", ".bmp", ".gif",  ".tif", ".tiff",
                                          ".pgm", ".ppm",  ".pnm", ".webp", ".npz", ".mat",
                                          ".csv", ".tsv",  ".txt", ".json"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (has_ending(path, endings[i]))
            return true;
    return false;
}

void files_add(struct files *files, enum file_role role, const char *path, const char *option)
{
    if (!path)
        return;
    files->items = resize(files->items, files->count + 1, sizeof *files->items);
    files->items[files->count++] = (struct file_use){role, path, option};
}

void files_add_machine(struct files *files, const ob_machine *machine)
{
    for (size_t i = 0; ob_machine_file(machine, i); i++)
        files_add(files, FILE_INPUT, ob_machine_file(machine, i), NULL);
}

static bool is_written(const struct file_use *file)
{
    return file->role == FILE_DATA_OUT || file->role == FILE_OUTPUT;
}

static bool takes_stdout(const struct file_use *file)
{
    return is_written(file) &&
           (strcmp(file->path, "/dev/stdout") == 0 || strcmp(file->path, "/dev/fd/1") == 0);
}

bool files_take_stdout(const struct files *files)
{
    for (const struct file_use *file = files->items; file < files->items + files->count; file++)
        if (takes_stdout(file))
            return true;
    return false;
}

/* A file's inode or, if it is yet to be made, its folder's and the name that it will have there. */
struct identity {
    struct stat about;
    const char *name;
};

/* Returns false for what cannot be overwritten: a stream, or an input that is no file. */
static bool identify(struct identity *identity, const struct file_use *file)
{
    identity->name = "";
    if (is_written(file) && strncmp(file->path, "/dev/std", strlen("/dev/std")) == 0)
        return false;
    if (stat(file->path, &identity->about) == 0)
        return S_ISREG(identity->about.st_mode);
    const char *slash = strrchr(file->path, '/');
    identity->name = slash ? slash + 1 : file->path;
    char *folder = text_of("%.*s.", (int)(identity->name - file->path), file->path);
    bool is_known = is_written(file) && stat(folder, &identity->about) == 0;
    free(folder);
    return is_known;
}

static bool overwrites(const struct file_use *output, const struct file_use *other)
{
    struct identity one, two;
    if (output->role == FILE_DATA_OUT && other->role == FILE_DATA_IN)
        return false;
    if (takes_stdout(output) && takes_stdout(other))
        return true;
    return identify(&one, output) && identify(&two, other) &&
           one.about.st_dev == two.about.st_dev && one.about.st_ino == two.about.st_ino &&
           strcmp(one.name, two.name) == 0;
}

bool files_are_apart(const struct files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct file_use *output = &files->items[i];
        if (is_written(output) && ob_build_reads(files->build_arguments, output->path))
            return complain("%s would overwrite %s; name another file", output->option,
                            output->path);
        for (size_t j = 0; is_written(output) && j < files->count; j++) {
            const struct file_use *other = &files->items[j];
            if (i == j || !overwrites(output, other))
                continue;
            if (is_written(other))
                return complain("%s and %s would both be saved as %s; name another file",
                                output->option, other->option, other->path);
            return complain("%s would overwrite %s; name another file", output->option,
                            other->path);
        }
    }
    return true;
}
