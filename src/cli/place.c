/* outboard place */
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/volume_items.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

static const char help[] =
    "usage: outboard place IMAGE [PATH=]FILE... [OPTIONS]\n"
    "\n"
    "Copies files and folders into a FAT image, each file in one piece, so that a device can map\n"
    "it from flash. Other files move if they must. The image is replaced whole or not at all.\n"
    "\n"
    "  PATH=FILE         gives it that path in the image; FOLDER/=FILE keeps its name\n"
    "  --into FOLDER     puts everything under that folder\n"
    "  --defragment      also puts each file that is already there in one piece\n"
    "\n"
    "If there is no image yet:\n"
    "  --size BYTES|fit  makes one of that size, or little larger than the files need\n"
    "  --fat 12|16|32    its type (default: by size)\n"
    "  --sector BYTES    512 (default) to 4K\n"
    "  --cluster BYTES   up to 32K; files start at multiples of it (default: the least)\n"
    "  --label NAME      up to 11 characters\n"
    "\n"
    "example: outboard place flash.img --size 512K examples/dot.c examples/kernels\n"
    "         outboard place flash.img pictures/first.png=examples/tiles/boat.png\n";

struct request {
    const char *image, *into;
    struct list files;
    ob_volume_options format;
    bool may_create, defragment;
};

static bool take_size(struct parser *parser, struct request *request)
{
    if (!take_value(parser, "--size"))
        return false;
    uint64_t *size = &request->format.image_size;
    request->may_create = true;
    *size = 0;
    if (strcmp(parser->value, "fit") != 0 && (!ob_number_parse(size, parser->value) || !*size))
        refuse_value(parser, "a size such as 512K, or fit");
    return true;
}

static bool take_option(struct parser *parser, struct request *request)
{
    return take_flag(parser, "--defragment", &request->defragment) ||
           take_text(parser, "--into", &request->into) ||
           take_text(parser, "--label", &request->format.label) || take_size(parser, request) ||
           take_positive(parser, "--fat", &request->format.bits) ||
           take_positive(parser, "--sector", &request->format.sector_size) ||
           take_positive(parser, "--cluster", &request->format.cluster_size);
}

static void parse(struct parser *parser, struct request *request)
{
    while (parser_next(parser)) {
        if (take_option(parser, request))
            continue;
        const char *word = take_word(parser);
        if (strcmp(word, "-") == 0)
            refuse(parser, "place cannot use stdin or stdout; for a file named -, write ./-");
        if (request->image)
            list_add(&request->files, word);
        else
            request->image = word;
    }
    if (!request->image || !(request->files.count || request->may_create || request->defragment))
        refuse_without(parser, "an image and some files");
}

/*
 * Under a parallel make, two commands would each drop the other's files. The lock is on the folder,
 * since the image is replaced, and it lasts until we exit.
 */
static void await_turn(const char *image)
{
    char path[PATH_MAX];
    if (!realpath(image, path))
        snprintf(path, sizeof path, "%s", image);
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY);
    if (folder >= 0)
        flock(folder, LOCK_EX);
}

static bool agrees(const char *image, const char *option, uint64_t wanted, uint64_t found)
{
    return !wanted || wanted == found ||
           complain("%s already exists, with %s %" PRIu64 "; delete it to make it anew", image,
                    option, found);
}

/* So that a command can be run again, the options for a new image may describe the old one. */
static bool is_as_described(const struct request *request, const ob_volume_contents *old)
{
    const ob_volume_options *format = &request->format;
    return agrees(request->image, "--size", format->image_size, old->image_size) &&
           agrees(request->image, "--fat", format->bits, old->bits) &&
           agrees(request->image, "--sector", format->sector_size, old->sector_size) &&
           agrees(request->image, "--cluster", format->cluster_size, old->cluster_size) &&
           (!format->label || strcasecmp(format->label, old->label) == 0 ||
            complain("%s already exists, with --label '%s'; delete it to make it anew",
                     request->image, old->label));
}

static int save(const ob_volume *volume, const char *path)
{
    ob_error error;
    return succeeded(ob_volume_save(volume, path, &error), &error) ? 0 : STATUS_FAILURE;
}

static int change(const struct request *request, const struct volume_items *files)
{
    ob_volume *volume;
    ob_error error;
    if (ob_volume_open(&volume, request->image, &error) != OB_OK) {
        if (error.status == OB_ERROR_FORMAT && !ob_volume_recognises(request->image))
            complain("%s is not a FAT image. Name the image first; for a new one, give a name that "
                     "is not in use, and --size",
                     request->image);
        else
            complain("%s", error.message);
        return STATUS_FAILURE;
    }
    if (!is_as_described(request, ob_volume_describe(volume)))
        return STATUS_FAILURE;
    if (ob_volume_place(volume, files->items, files->count, &error) == OB_OK &&
        (!request->defragment || ob_volume_defragment(volume, &error) == OB_OK))
        return save(volume, request->image);
    complain("%s is unchanged: %s", request->image, error.message);
    return STATUS_FAILURE;
}

static int create(const struct request *request, const struct volume_items *files)
{
    ob_volume *volume;
    ob_error error;
    if (ob_volume_create(&volume, &request->format, files->items, files->count, &error) == OB_OK)
        return save(volume, request->image);
    complain("%s was not made: %s", request->image, error.message);
    return error.status == OB_ERROR_ARGUMENT ? STATUS_USAGE : STATUS_FAILURE;
}

/* The image's mode stays 0 if it is yet to be made. */
static bool find_image(struct stat *image, const struct request *request)
{
    if (stat(request->image, image) == 0)
        return S_ISREG(image->st_mode) ||
               complain("%s is not a regular file, so it cannot be replaced whole", request->image);
    if (errno != ENOENT)
        return complain("cannot read %s: %s", request->image, strerror(errno));
    return request->may_create ||
           complain("there is no %s; to make it, add --size BYTES or --size fit", request->image);
}

static bool gather(struct volume_items *files, const struct request *request)
{
    for (size_t i = 0; i < request->files.count; i++)
        if (!volume_items_add(files, request->into, request->files.items[i]))
            return false;
    return volume_items_read(files);
}

static int perform(struct parser *parser)
{
    struct request request = {.into = "", .format = OB_VOLUME_OPTIONS_INIT};
    struct volume_items files = {0};
    parse(parser, &request);
    await_turn(request.image);
    if (!find_image(&files.image, &request) || !gather(&files, &request))
        return STATUS_FAILURE;
    return files.image.st_mode ? change(&request, &files) : create(&request, &files);
}

const struct command place_command = {"place", "copy files into a FAT image, each in one piece",
                                      help, perform};
