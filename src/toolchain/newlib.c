/*
 * Debian has no C library for bare MIPS, only newlib's sources. All of them take half a minute to
 * compile, so each is compiled when a link first misses it, and is kept in the user's cache folder.
 */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include "base/thread.h"
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define ARCHIVE "/usr/src/newlib/newlib-*.tar.xz"
#define SOURCES                                                                               \
    "{libc/{ctype,errno,locale,misc,reent,search,signal,stdio,stdlib,string,time}/*.c,libm/{" \
    "common,complex,math}/*.c,libc/machine/mips/setjmp.S}"

enum { MAX_SOURCE_SIZE = 1 << 20, MAX_WORKERS = 16, WORKER_STACK = 1 << 20 };

/* ---- The sources ---- */

/* Other builds may be at the same work. Returns what to close when it is done. */
static int lock(const struct path *folder)
{
    int descriptor = open(folder->text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (descriptor >= 0 && flock(descriptor, LOCK_EX) != 0 && errno == EINTR)
        continue;
    return descriptor;
}

static ob_status unpack(const struct build *build, struct strings *tar, ob_error *error)
{
    struct path stamp = path_format("%s/unpacked", build->newlib.text);
    if (access(stamp.text, F_OK) == 0)
        return OB_OK;
    ADD(tar, "-C", build->newlib.text, "--strip-components=2", "--wildcards", "--exclude=nano-*",
        "--exclude=*/libc/sys/*", "*/newlib/libc", "*/newlib/libm");
    TRY(process_run(tar, NULL, NULL, build, error));
    return file_write(stamp.text, "", 0, 0666, error);
}

ob_status newlib_open(struct build *build, ob_error *error)
{
    struct path archive, program;
    struct strings tar = {0};
    TRY(packages_find(&archive, ARCHIVE, "the C library for MIPS", "newlib-source", error));
    TRY(path_of_program(&program, "xz", "xz-utils", error));
    TRY(path_of_program(&program, "tar", "tar", error));
    ADD(&tar, program.text, "-xf", archive.text);
    build->newlib = cache_prepare(cache_key(&tar, archive.text), "newlib");
    if (!*build->newlib.text)
        build->newlib = path_format("%s/newlib", build->scratch.text);
    ob_status status = file_make_folder(build->newlib.text, error);
    if (status == OB_OK) {
        int held = lock(&build->newlib);
        status = unpack(build, &tar, error);
        close(held);
    }
    strings_free(&tar);
    return status;
}

/* ---- Which of them defines a symbol ---- */

/* Sources that need options, some for several objects, or are not named after their symbols. */
static const struct special {
    const char *symbols; /* as bare_name has them, between blanks */
    const char *object, *source;
    const char *options[10];
} specials[] = {
    {" vfiprintf ", "vfiprintf", "vfprintf", {"-DINTEGER_ONLY"}},
    {" svfprintf ", "svfprintf", "vfprintf", {"-DSTRING_ONLY"}},
    {" svfiprintf ssprint ", "svfiprintf", "vfprintf", {"-DINTEGER_ONLY", "-DSTRING_ONLY"}},
    {" sprint ", "vfiprintf", "vfprintf", {"-DINTEGER_ONLY"}},
    {" vfiwprintf ", "vfiwprintf", "vfwprintf", {"-DINTEGER_ONLY"}},
    {" svfwprintf ", "svfwprintf", "vfwprintf", {"-DSTRING_ONLY"}},
    {" svfscanf ", "vfscanf", "vfscanf"},
    {" vfiscanf svfiscanf ", "vfiscanf", "vfscanf", {"-DINTEGER_ONLY"}},
    {" ssvfscanf ", "svfscanf", "vfscanf", {"-DSTRING_ONLY"}},
    {" ssvfiscanf ssrefill sungetc sfread ",
     "svfiscanf",
     "vfscanf",
     {"-DINTEGER_ONLY", "-DSTRING_ONLY"}},
    {" ssvfwscanf ", "svfwscanf", "vfwscanf", {"-DSTRING_ONLY"}},
    {" malloc free realloc calloc memalign mallinfo mallopt malloc_usable_size malloc_trim ",
     "mallocr",
     "mallocr",
     {"-DINTERNAL_NEWLIB", "-DDEFINE_MALLOC", "-DDEFINE_FREE", "-DDEFINE_REALLOC",
      "-DDEFINE_CALLOC", "-DDEFINE_MEMALIGN", "-DDEFINE_MALLINFO", "-DDEFINE_MALLOPT",
      "-DDEFINE_MALLOC_USABLE_SIZE"}},
    {" impure_ptr global_impure_ptr ", "impure", "impure"},
    {" Balloc Bfree ", "mprec", "mprec"},
    {" ctype_b ", "ctype_", "ctype_"},
    {" errno ", "reent", "reent"},
    {" raise ", "signal", "signal"},
    {" global_locale ", "locale", "locale"},
    {" fdlib_version ", "s_lib_ver", "s_lib_ver"},
    {" setjmp longjmp ", "setjmp", "setjmp"},
};

struct unit {
    char *path;
    const struct special *special; /* NULL if it is simply compiled */
};

struct library {
    const struct build *build;
    struct strings command; /* that compiles any source */
    struct path objects;
    glob_t sources;
    struct bytes *texts; /* of each source, once it has been read */

    struct unit *units; /* that are to be compiled, or have been just now */
    size_t unit_count;
    atomic_size_t next;
};

struct name {
    char text[128];
};

static struct name stem_of(const char *path)
{
    struct name stem;
    const char *start = basename(path);
    snprintf(stem.text, sizeof stem.text, "%.*s", (int)strcspn(start, "."), start);
    return stem;
}

static struct path object_of(const struct library *library, struct unit unit)
{
    return path_format("%s/%s.o", library->objects.text,
                       unit.special ? unit.special->object : stem_of(unit.path).text);
}

/* "_puts_r" is with "puts". */
static struct name bare_name(const char *symbol)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%s", symbol + strspn(symbol, "_"));
    if (ends_with(name.text, "_r"))
        name.text[strlen(name.text) - 2] = '\0';
    return name;
}

/* In libm, sinf is in sf_sin.c, __kernel_sin in k_sin.c, and __ieee754_log in e_log.c. */
static bool is_named_after(const char *path, const char *name)
{
    struct name stem = stem_of(path);
    const char *rest = strchr(stem.text, '_');
    if (strcmp(stem.text, name) == 0 || !rest || rest - stem.text > 2 || !strstr(path, "/libm/"))
        return strcmp(stem.text, name) == 0;
    const char *prefix = *stem.text == 'k' ? "kernel_" : *stem.text == 'e' ? "ieee754_" : "";
    return strcmp(path_format("%s%s%s", prefix, rest + 1, stem.text[1] == 'f' ? "f" : "").text,
                  name) == 0;
}

/* newlib starts a line with the name of each function that it defines, or most of them. */
static bool has_word(struct library *library, size_t index, const char *word, bool defined)
{
    struct bytes *text = &library->texts[index];
    if (!text->data &&
        file_read(text, library->sources.gl_pathv[index], MAX_SOURCE_SIZE, NULL) != OB_OK)
        return false;
    for (const char *at = (char *)text->data + 1; text->size && (at = strstr(at, word)); at++) {
        const char *end = at + strlen(word);
        if (defined ? at[-1] == '\n' && end[strspn(end, " \t")] == '('
                    : !isalnum((unsigned char)at[-1]) && at[-1] != '_' &&
                          !isalnum((unsigned char)*end) && *end != '_')
            return true;
    }
    return false;
}

static void want(struct library *library, char *path, const struct special *special)
{
    struct unit unit = {path, special};
    struct path object = object_of(library, unit);
    for (size_t i = 0; i < library->unit_count; i++)
        if (strcmp(object_of(library, library->units[i]).text, object.text) == 0)
            return;
    if (access(object.text, F_OK) != 0)
        library->units[library->unit_count++] = unit;
}

static const struct special *special_for(const char *symbol)
{
    struct path word = path_format(" %s ", bare_name(symbol).text);
    for (const struct special *at = specials; at < specials + COUNT_OF(specials); at++)
        if (strstr(at->symbols, word.text))
            return at;
    return NULL;
}

/* A wrong guess costs only the time to compile it. */
static void want_likely(struct library *library, const char *symbol)
{
    const struct special *special = special_for(symbol);
    char **paths = library->sources.gl_pathv;
    size_t count = library->sources.gl_pathc;
    struct name name = bare_name(symbol);
    bool is_named = false;
    for (size_t i = 0; i < count; i++) {
        if (special && strcmp(stem_of(paths[i]).text, special->source) == 0)
            want(library, paths[i], special);
        else if (is_named_after(paths[i], name.text))
            want(library, paths[i], NULL);
        else
            continue;
        is_named |= !special || *symbol == '_'; /* malloc only calls _malloc_r */
    }
    for (size_t i = 0; i < count && !is_named; i++)
        if (has_word(library, i, symbol, true))
            want(library, paths[i], NULL);
}

static void want_any_mention(struct library *library, const char *symbol)
{
    for (size_t i = 0; i < library->sources.gl_pathc; i++)
        if (!strstr(library->sources.gl_pathv[i], "/mallocr.c") &&
            has_word(library, i, symbol, false))
            want(library, library->sources.gl_pathv[i], NULL);
}

/* ---- Compiling them ---- */

/* One that fails is left out, and the link then says what it lacks. */
static void *work(void *context)
{
    struct library *library = context;
    struct build quiet = *library->build;
    quiet.options.notice = NULL;
    for (size_t index; (index = library->next++) < library->unit_count;) {
        struct unit unit = library->units[index];
        assert(unit.path);
        struct strings command = {0};
        strings_extend(&command, &library->command);
        strings_add_all(&command, unit.special ? unit.special->options : NULL);
        ADD(&command, unit.path, "-o", object_of(library, unit).text);
        process_run(&command, NULL, NULL, &quiet, NULL);
        strings_free(&command);
    }
    return NULL;
}

static void compile_wanted(struct library *library, size_t first)
{
    pthread_t workers[MAX_WORKERS];
    size_t count = 0,
           helpers = MIN((size_t)sysconf(_SC_NPROCESSORS_ONLN), library->unit_count - first) - 1;
    library->next = first;
    while (count < MIN(helpers, MAX_WORKERS) &&
           thread_start(&workers[count], WORKER_STACK, work, library))
        count++;
    work(library);
    while (count)
        pthread_join(workers[--count], NULL);
}

/* The objects' folder is named after the command that makes them. */
static ob_status library_open(struct library *library, const struct build *build, ob_error *error)
{
    struct strings *command = &library->command;
    struct path settings;
    *library = (struct library){build};
    if (!realpath(path_of_resource("device/runtime/newlib").text, settings.text))
        return FAIL(error, OB_ERROR_NOT_FOUND, "cannot find %s",
                    path_of_resource("device/runtime/newlib").text);
    ADD(command, build->compiler.text);
    flavour_add_options(command, build);
    ADD(command, "-c", "-O2", "-w", "-std=gnu99", "-fno-builtin", "-ffunction-sections",
        "-fdata-sections", "-fno-unwind-tables", "-gline-tables-only", "-nostdlibinc",
        "-Wno-implicit-function-declaration", "-DMISSING_SYSCALL_NAMES", "-D_COMPILING_NEWLIB");
    uint64_t key = cache_key(command, settings.text);
    strings_add(command, "-I%s", settings.text);
    strings_add(command, "-I%s/libc/include", build->newlib.text);
    strings_add(command, "-I%s/libm/common", build->newlib.text);
    strings_add(command, "-ffile-prefix-map=%s=newlib", build->newlib.text);
    ADD(command, "-fdebug-compilation-dir=.");
    library->objects = path_format("%s/%016llx", build->newlib.text, (unsigned long long)key);
    return file_make_folder(library->objects.text, error);
}

static void library_close(struct library *library)
{
    for (size_t i = 0; library->texts && i < library->sources.gl_pathc; i++)
        free(library->texts[i].data);
    free(library->texts);
    free(library->units);
    globfree(&library->sources);
    strings_free(&library->command);
}

static size_t add_objects(struct strings *link, const struct library *library)
{
    glob_t found;
    path_glob(&found, library->objects.text, "*.o");
    size_t count = found.gl_pathc;
    for (size_t i = 0; link && i < count; i++)
        ADD(link, found.gl_pathv[i]);
    globfree(&found);
    return count;
}

ob_status newlib_link(struct strings *link, struct build *build, ob_error *error)
{
    struct library library;
    ob_status status = library_open(&library, build, error);
    ADD(link, "-Wl,--wrap=__smakebuf_r"); /* ORDER: device/runtime/uhi.c */
    ADD(link, "-Wl,--error-limit=0,--start-lib");
    build->newlib_objects = status == OB_OK ? add_objects(link, &library) : 0;
    ADD(link, "-Wl,--end-lib");
    library_close(&library);
    return status;
}

static void list_missed(struct strings *symbols, const struct strings *said)
{
    static const char mark[] = "undefined symbol: ", wrapped[] = "__real_";
    for (size_t i = 0; i < said->count; i++) {
        const char *symbol = strstr(said->items[i], mark);
        if (!symbol)
            continue;
        symbol += strlen(mark);
        symbol += starts_with(symbol, wrapped) ? strlen(wrapped) : 0;
        strings_add(symbols, "%.*s", (int)strcspn(symbol, "\033"), symbol);
    }
}

/* What the symbols need in turn. A link of their own spares compiling the program again. */
static void list_needs(struct strings *needs, const struct library *library,
                       const struct strings *symbols)
{
    struct build quiet = *library->build;
    quiet.options.notice = NULL;
    struct strings command = {0}, said = {0};
    struct path linker;
    if (path_of_program(&linker, "ld.lld-19", "lld-19", NULL) != OB_OK)
        return;
    ADD(&command, linker.text, "--gc-sections", "--error-limit=0", "--threads=1", "-S", "-o",
        path_format("%s/needs.elf", library->build->scratch.text).text, "--start-lib");
    add_objects(&command, library);
    for (size_t i = 0; i < symbols->count; i++)
        strings_add(&command, "--undefined=%s", symbols->items[i]);
    process_run(&command, NULL, &said, &quiet, NULL);
    list_missed(needs, &said);
    strings_free(&said);
    strings_free(&command);
}

static void provide(struct library *library, const struct strings *missed, bool as_last_resort)
{
    for (size_t i = 0; i < missed->count; i++)
        (as_last_resort ? want_any_mention : want_likely)(library, missed->items[i]);
    for (size_t done = 0; done < library->unit_count;) {
        struct strings needs = {0};
        compile_wanted(library, done);
        done = library->unit_count;
        list_needs(&needs, library, missed);
        for (size_t i = 0; i < needs.count; i++)
            want_likely(library, needs.items[i]);
        strings_free(&needs);
    }
}

bool newlib_provide(const struct build *build, const struct strings *said, bool as_last_resort)
{
    struct library library;
    struct strings missed = {0};
    bool has_more = false;
    list_missed(&missed, said);
    if (library_open(&library, build, NULL) == OB_OK && missed.count) {
        int held = lock(&library.objects);
        path_glob(&library.sources, build->newlib.text, SOURCES);
        size_t count = library.sources.gl_pathc + COUNT_OF(specials);
        library.texts = calloc(count, sizeof *library.texts);
        library.units = calloc(count, sizeof *library.units);
        if (library.texts && library.units)
            provide(&library, &missed, as_last_resort);
        has_more = add_objects(NULL, &library) > build->newlib_objects;
        close(held);
    }
    library_close(&library);
    strings_free(&missed);
    return has_more;
}
