/* Reads just enough of the user's options to know what to add to them. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include <elf.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_SCRIPT_SIZE = 1 << 20 };

static const char *const c_endings[] = {".c", ".i", ".s", ".sx", NULL};
static const char *const cxx_endings[] = {".cc", ".cpp", ".cxx", ".c++", ".cp", ".ii", NULL};
static const char *const script_endings[] = {".ld", ".lds", ".x", NULL};

static bool ends_with_any(const char *path, const char *const *endings)
{
    for (; *endings; endings++)
        if (ends_with(path, *endings))
            return true;
    return false;
}

static bool is_source_name(const char *path)
{
    return ends_with_any(path, c_endings) || ends_with_any(path, cxx_endings);
}

static bool is_linked(const char *path)
{
    Elf32_Ehdr header; /* as far as e_type, both classes are alike */
    return file_peek(&header, sizeof header, path) &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_EXEC;
}

bool ob_build_recognises(const char *path)
{
    if (ends_with(path, ".o")) /* riscv-dv gives this ending to executables */
        return !is_linked(path);
    return is_source_name(path) || ends_with(path, ".a");
}

static bool is_one_of(const char *option, const char *const *options)
{
    while (*options && strcmp(option, *options) != 0)
        options++;
    return *options;
}

#define IS(option, ...) is_one_of(option, (const char *const[]){__VA_ARGS__, NULL})

bool ob_build_option_has_value(const char *option)
{
    return IS(option, "-D", "-U", "-I", "-L", "-l", "-T", "-x", "-e", "-u", "-z", "-MF", "-MT",
              "-MQ", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-mllvm",
              "-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor");
}

/* A file or an option, and the word after it if that belongs to it. */
struct argument {
    const char *word, *value;
};

/* Takes the next one off a list, which may be NULL. */
static bool next_argument(const char *const **rest, struct argument *argument)
{
    if (!*rest || !**rest)
        return false;
    *argument = (struct argument){*(*rest)++};
    if (**rest && ob_build_option_has_value(argument->word))
        argument->value = *(*rest)++;
    return true;
}

/* A script among the inputs may only define some symbols, and then it adds to ours. */
static bool lays_out_sections(const char *path)
{
    struct bytes script;
    if (!ends_with_any(path, script_endings) || !file_is_regular(path) ||
        file_read(&script, path, MAX_SCRIPT_SIZE, NULL) != OB_OK)
        return false;
    bool found = strstr((const char *)script.data, "SECTIONS") != NULL;
    free(script.data);
    return found;
}

typedef bool word_test(const char *word, const void *context);

/* Whether it has words for the linker, by -Wl or -Xlinker, and one of them passes. */
static bool any_linker_word(const struct argument *argument, word_test *test, const void *context)
{
    if (IS(argument->word, "-Xlinker"))
        return argument->value && test(argument->value, context);
    for (const char *at = argument->word;
         starts_with(argument->word, "-Wl,") && (at = strchr(at, ','));) {
        at++;
        if (test(path_format("%.*s", (int)strcspn(at, ","), at).text, context))
            return true;
    }
    return false;
}

/* -Ttext and its like only give an address. */
static bool brings_script(const char *word, const void *unused)
{
    (void)unused;
    struct path option = path_format("%.*s", (int)strcspn(word, "="), word);
    if (IS(option.text, "-Ttext", "-Tdata", "-Tbss", "-Ttext-segment"))
        return false;
    return starts_with(word, "-T") || IS(option.text, "--script", "-script") ||
           (word[0] != '-' && lays_out_sections(word));
}

/* What -l names; "" for any other argument. */
static const char *library_in(const struct argument *argument)
{
    if (!starts_with(argument->word, "-l"))
        return "";
    return argument->value ? argument->value : argument->word + strlen("-l");
}

static unsigned device_library_in(const struct argument *argument)
{
    const char *library = library_in(argument);
    return starts_with(library, "ob_") ? libraries_named(library + strlen("ob_")) : 0;
}

static void read_input(struct request *request, const struct argument *argument)
{
    const char *word = argument->word;
    bool is_file = word[0] != '-' || !word[1];
    if (!request->first_input &&
        (is_file || starts_with(word, "-l"))) /* main may be in a library */
        request->first_input = word;
    request->has_cxx |= is_file && ends_with_any(word, cxx_endings);
    request->reads_stdin |= IS(word, "-", "/dev/stdin");
    request->own_script |=
        brings_script(word, NULL) || any_linker_word(argument, brings_script, NULL);
    request->libraries |= device_library_in(argument);
}

static void read_option(struct request *request, const char *word)
{
    request->gives_text |= IS(word, "-S", "-E", "-M", "-MM");
    request->links &= !request->gives_text && !IS(word, "-c", "-fsyntax-only");
    request->combines |= IS(word, "-r");
    request->asks |= IS(word, "--version", "-dumpversion", "-dumpmachine") ||
                     starts_with(word, "-print-") || starts_with(word, "--print-");
    request->lists_dependencies |=
        IS(word, "-MD", "-MMD") || starts_with(word, "-Wp,-MD") || starts_with(word, "-Wp,-MMD");
    request->names_target |= starts_with(word, "-MT") || starts_with(word, "-MQ");
    request->own_start |= IS(word, "-nostartfiles", "-nostdlib");
    request->own_libraries |= IS(word, "-nodefaultlibs", "-nostdlib");
    if (starts_with(word, "-march="))
        request->march = word + strlen("-march=");
    else if (starts_with(word, "-mabi="))
        request->mabi = word + strlen("-mabi=");
    else if (starts_with(word, "-mfloat-abi="))
        request->float_abi = word + strlen("-mfloat-abi=");
    else if (IS(word, "-msoft-float", "-mhard-float"))
        request->float_abi = IS(word, "-msoft-float") ? "soft" : "hard";
    else if (IS(word, "-EB", "-mbig-endian", "-EL", "-mlittle-endian"))
        request->byte_order = IS(word, "-EB", "-mbig-endian") ? ORDER_BIG : ORDER_LITTLE;
}

struct request request_parse(const char *const *arguments)
{
    struct request request = {.links = true};
    for (struct argument argument; next_argument(&arguments, &argument);) {
        read_input(&request, &argument);
        read_option(&request, argument.word);
    }
    request.links &= !request.combines && !request.asks;
    return request;
}

/* A file that is attached to its option, as in -Tmy.ld, or else the word itself. */
static const char *file_in(const char *word)
{
    return starts_with(word, "-T")          ? word + strlen("-T")
           : starts_with(word, "--script=") ? word + strlen("--script=")
                                            : word + (*word == '@');
}

static bool names_file(const char *word, const void *about)
{
    const struct stat *wanted = about;
    struct stat found;
    return stat(file_in(word), &found) == 0 && found.st_dev == wanted->st_dev &&
           found.st_ino == wanted->st_ino;
}

/* Most of the linker's bare words are symbols, as in -Wl,-e,main. */
static bool gives_linker_file(const char *word, const void *about)
{
    return (file_in(word) != word || ends_with_any(word, script_endings) ||
            ob_build_recognises(word)) &&
           names_file(word, about);
}

bool ob_build_reads(const char *const *arguments, const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return false;
    for (struct argument argument; next_argument(&arguments, &argument);) {
        bool takes_file = argument.value && IS(argument.word, "-T", "-include", "-imacros");
        if (names_file(takes_file ? argument.value : argument.word, &about) ||
            any_linker_word(&argument, gives_linker_file, &about))
            return true;
    }
    return false;
}

ob_status request_check_output(const char *const *arguments, const char *output, ob_error *error)
{
    bool spoils_source =
        is_source_name(output) && file_is_regular(output) && !request_parse(arguments).gives_text;
    return spoils_source || ob_build_reads(arguments, output)
               ? FAIL(error, OB_ERROR_ARGUMENT, "-o would overwrite %s; name another file", output)
               : OB_OK;
}

/*
 * picolibc keeps its maths in libc, and Debian's libm is an empty RV64 object, even for RV32. The
 * runtime has what there is of the others, and must come before libc to replace parts of it.
 */
static bool is_built_in(const struct argument *argument, bool own_libraries)
{
    const char *library = library_in(argument);
    return IS(library, "m", "stdc++", "supc++", "atomic") || (IS(library, "c") && !own_libraries) ||
           device_library_in(argument);
}

void request_pass_on(struct strings *command, const char *const *arguments, bool own_libraries)
{
    for (struct argument argument; next_argument(&arguments, &argument);) {
        if (is_built_in(&argument, own_libraries))
            continue;
        /* For some bare-metal targets, clang takes -u and drops it. */
        if (starts_with(argument.word, "-u") && !IS(argument.word, "-undef") &&
            !starts_with(argument.word, "-unwindlib"))
            strings_add(command, "-Xlinker");
        strings_add(command, "%s", argument.word);
        if (argument.value && IS(argument.word, "-u"))
            strings_add(command, "-Xlinker");
        if (argument.value)
            strings_add(command, "%s", argument.value);
    }
}
