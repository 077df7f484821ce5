/* The compiler driver's entry points, which see that a build that fails damages no file. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#define DEFAULT_OUTPUT "a.elf"

/*
 * Other files are named after the output or name it, so the compiler has to be given the real one.
 * If it fails it removes that, which is then put back with its old time, for make to see. The
 * copy for that is made first, since the failure may be a full disk.
 */
static ob_status compile_in_place(struct build *build, const char *output, ob_error *error)
{
    struct stat about;
    struct bytes old;
    if (stat(output, &about) != 0 || !S_ISREG(about.st_mode))
        return build_compile(build, output, NULL, error);
    struct draft copy;
    TRY(file_read(&old, output, SIZE_MAX / 2, error));
    ob_status status = draft_open(&copy, output, about.st_mode & 0777, error);
    if (status == OB_OK)
        fwrite(old.data, 1, old.size, copy.out);
    free(old.data);
    TRY(status);
    if (fflush(copy.out) != 0 || ferror(copy.out))
        return draft_finish(&copy, error); /* which says why */

    status = build_compile(build, output, NULL, error);
    if (status == OB_OK)
        draft_discard(&copy);
    else if (draft_finish(&copy, NULL) == OB_OK)
        utimensat(AT_FDCWD, output, (struct timespec[]){about.st_atim, about.st_mtim}, 0);
    return status;
}

/* Puts what the compiler wrote beside the draft, such as dependencies, beside `output`. */
static ob_status copy_side_files(const char *drafts, const char *output, ob_error *error)
{
    DIR *folder = opendir(drafts);
    if (!folder)
        return FAIL(error, OB_ERROR_FILE, "cannot read %s: %s", drafts, strerror(errno));
    const char *name = basename(output);
    ob_status status = OB_OK;
    for (const struct dirent *entry; status == OB_OK && (entry = readdir(folder));) {
        const char *side = entry->d_name;
        if (strcmp(side, name) != 0 && strcmp(side, ".") != 0 && strcmp(side, "..") != 0)
            status = file_copy(path_format("%s/%s", drafts, side).text,
                               path_format("%.*s%s", (int)(name - output), output, side).text, 0666,
                               error);
    }
    closedir(folder);
    return status;
}

/* A program that links may still be refused, so it is a draft until it has been checked. */
static ob_status link_in_place(struct build *build, const char *output, ob_error *error)
{
    /* Nothing can lie beside a stream, so its side files are those of a build without -o. */
    const char *namesake = file_is_stream(output) ? DEFAULT_OUTPUT : output;
    struct path drafts = path_format("%s/drafts", build->scratch.text);
    struct path draft = path_format("%s/%s", drafts.text, basename(namesake));
    TRY(file_make_folder(drafts.text, error));
    ob_image *image = NULL;
    build->name = output;
    ob_status status = link_program(&image, build, draft.text, error);
    ob_image_free(image);
    TRY(status);
    TRY(copy_side_files(drafts.text, namesake, error));
    return file_copy(draft.text, output, 0777, error);
}

static ob_status build_file(struct build *build, ob_error *error)
{
    bool links = build->request.links;
    const char *output = build->options.output ? build->options.output
                         : links               ? DEFAULT_OUTPUT
                                               : NULL;
    if (!links && (!output || strcmp(output, "-") == 0))
        return build_compile(build, output, NULL, error);
    if (strcmp(output, "-") == 0)
        return link_in_place(build, "/dev/stdout", error);
    TRY(request_check_output(build->options.arguments, output, error));
    TRY(ob_file_check_writable(output, error));
    return links ? link_in_place(build, output, error) : compile_in_place(build, output, error);
}

ob_status ob_build(const ob_machine *machine, const ob_build_options *options, ob_error *error)
{
    struct build build;
    TRY(build_open(&build, machine, options, error));
    ob_status status = build_file(&build, error);
    build_close(&build);
    return status;
}

ob_status ob_build_image(ob_image **image, const ob_machine *machine,
                         const ob_build_options *options, ob_error *error)
{
    struct build build;
    *image = NULL;
    TRY(build_open(&build, machine, options, error));
    build.name = build.options.output ? build.options.output : build.request.first_input;
    ob_status status =
        build.request.links
            ? link_program(image, &build, path_format("%s/program.elf", build.scratch.text).text,
                           error)
            : FAIL(error, OB_ERROR_ARGUMENT, "these options stop short of linking a program");
    build_close(&build);
    if (status != OB_OK) {
        ob_image_free(*image);
        *image = NULL;
    }
    return status;
}
