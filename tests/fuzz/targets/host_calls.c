/*
 * Semihosting, HTIF and UHI, from a mock core. An input's first byte chooses the machine, and each
 * line after that is a call: a letter for how it is made, and then its number and arguments.
 *
 *     b  semihosting, with the arguments in a block     h  a system call of HTIF's
 *     r  semihosting or UHI, with them in registers     t  a bare store to tohost
 *
 * An argument is a hex number; or # for the length of the last text; or else a text, which goes in
 * memory and stands for its address. Whatever is called, all that lies outside the program's folder
 * has to stay unread and unchanged.
 */
#include "../fuzz.h"

#include "base/error.h"
#include "machine/machine.h"
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECRET "not for the program"

enum { RAM_SIZE = 64 << 10, BLOCK = 0x100, TEXTS = 0x200, MAX_WORDS = 8, MIPS_OPERATION = 25 };

static struct board {
    ob_machine *machine;
    ob_image *program;
    uint64_t ram, tohost;
} boards[3];

/* The scratch folder holds "outside", which holds "secret" and the program's folder, "inside". */
static struct path scratch, outside, inside;

struct core {
    const struct board *board;
    const uint8_t *script;
    size_t script_size;
    uint64_t x[OB_REGISTER_PC + 1];
    uint8_t ram[RAM_SIZE];
};

/* ---- The folders ---- */

static struct path within(const struct path *folder, const char *name)
{
    return path_format("%s/%s", folder->text, name);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch.text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void furnish_inside(void)
{
    bool made = mkdir(inside.text, 0700) == 0 && mkdir(within(&inside, "sub").text, 0700) == 0 &&
                mkfifo(within(&inside, "pipe").text, 0600) == 0 &&
                symlink(outside.text, within(&inside, "out").text) == 0 &&
                symlink(within(&outside, "secret").text, within(&inside, "link").text) == 0;
    assert(made);
}

static size_t count_entries(const char *path)
{
    DIR *folder = opendir(path);
    size_t count = 0;
    assert(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 2;
}

static void check_outside(void)
{
    struct bytes secret;
    MUST(file_read, &secret, within(&outside, "secret").text, sizeof SECRET);
    assert(strcmp((char *)secret.data, SECRET) == 0);
    assert(count_entries(outside.text) == 1 && count_entries(scratch.text) == 1);
    free(secret.data);
}

/* Whether, taken for a path and with no guard at all, it would still be in the scratch folder. */
static bool is_harmless(const char *text, size_t size)
{
    size_t length = strnlen(text, size), root = strlen(outside.text);
    const char *up = memmem(text, length, "..", 2);
    if (up && memmem(up + 1, length - (size_t)(up + 1 - text), "..", 2))
        return false;
    return !length || *text != '/' ||
           (length > root && memcmp(text, outside.text, root) == 0 && text[root] == '/');
}

/* ---- The core ---- */

static ob_status read_ram(void *self, uint64_t address, void *data, size_t size, ob_error *error)
{
    const struct core *core = self;
    uint64_t offset = address - core->board->ram;
    if (!range_holds(0, RAM_SIZE, offset, size) || !is_harmless((char *)core->ram + offset, size))
        return FAIL(error, OB_ERROR_FIT, "the mock refuses");
    memcpy(data, core->ram + offset, size);
    return OB_OK;
}

static ob_status write_ram(void *self, uint64_t address, const void *data, size_t size,
                           ob_error *error)
{
    struct core *core = self;
    uint64_t offset = address - core->board->ram;
    if (!range_holds(0, RAM_SIZE, offset, size))
        return FAIL(error, OB_ERROR_FIT, "the mock refuses");
    memcpy(core->ram + offset, data, size);
    return OB_OK;
}

static ob_status get_register(void *self, unsigned number, uint64_t *value, ob_error *error)
{
    const struct core *core = self;
    if (number >= COUNT_OF(core->x))
        return FAIL(error, OB_ERROR_ARGUMENT, "the mock refuses");
    *value = core->x[number] & low_mask(core->board->machine->isa.xlen);
    return OB_OK;
}

static ob_status set_register(void *self, unsigned number, uint64_t value, ob_error *error)
{
    (void)error;
    ((struct core *)self)->x[number] = value;
    return OB_OK;
}

static ob_status start(void *self, uint64_t entry, ob_error *error)
{
    return set_register(self, OB_REGISTER_PC, entry, error);
}

/* A text that starts with a slash gets the path of "outside" in front of it. */
static void parse_words(struct core *core, char *line, uint64_t words[MAX_WORDS])
{
    size_t used = TEXTS, length = 0;
    for (size_t i = 0; i < MAX_WORDS && line; i++) {
        char *word = strsep(&line, " "), *end;
        words[i] = *word == '#' ? length : strtoull(word, &end, 16);
        if (*word == '#' || !*end)
            continue;
        words[i] = core->board->ram + used;
        length = (size_t)sprintf((char *)core->ram + used, "%s%s", *word == '/' ? outside.text : "",
                                 word);
        used += length + 1;
    }
}

static ob_stop_reason make_call(struct core *core, struct bytes line)
{
    const ob_machine *machine = core->board->machine;
    char text[MAX_INPUT_SIZE + 1] = "";
    uint64_t words[MAX_WORDS] = {0}, block = core->board->ram + BLOCK;
    memcpy(text, line.data, line.size);
    parse_words(core, text + 1, words);
    if (*text == 'h' || *text == 't') {
        memcpy(core->ram + BLOCK, words, sizeof words);
        MUST(write_ram, core, core->board->tohost, *text == 'h' ? &block : words, 8);
        return OB_STOP_DOORBELL;
    }
    uint64_t *arguments = core->x + machine->family->first_argument;
    bool is_mips = machine->family->kind == FAMILY_MIPS;
    core->x[MIPS_OPERATION] = words[0];
    memcpy(arguments, words + is_mips, 4 * sizeof *words);
    if (*text == 'b') {
        for (size_t i = 1, size = machine->isa.xlen / 8; i < MAX_WORDS; i++)
            store_le(core->ram + BLOCK + (i - 1) * size, size, words[i]);
        arguments[1] = block;
    }
    return OB_STOP_SEMIHOSTING;
}

static ob_status wait_for_stop(void *self, const ob_wait *wait, ob_stop *stop, ob_error *error)
{
    (void)error;
    struct core *core = self;
    for (struct bytes line; take_line(&line, &core->script, &core->script_size);) {
        *stop = (ob_stop){make_call(core, line)};
        if (!wait->serve(wait->context, stop))
            return OB_OK;
    }
    *stop = (ob_stop){OB_STOP_FINISHED, .status = 1};
    return OB_OK;
}

static void check_output(void *context, int stream, const void *bytes, size_t size)
{
    (void)context;
    assert(stream == 1 || stream == 2);
    free(copy_of(bytes, size));
}

static ptrdiff_t give_input(void *context, void *bytes, size_t size, double seconds)
{
    (void)context, (void)seconds;
    memset(bytes, 'i', size);
    return (ptrdiff_t)size;
}

/* ---- The target ---- */

#define SEMIHOSTING_FILES                                                                     \
    "b1 new 6 #\nb5 3 text #\nba 3 1\nb6 3 80001000 20\nbc 3\nb9 3\nb2 3\nbf new # sub/x #\n" \
    "be sub/x #\nb1 sub/../y 8 #\nb1 :tt 0 #\nb6 4 80001000 8\nb1 :semihosting-features 0 #\n"
#define SEMIHOSTING_ESCAPES                                                          \
    "b1 link 2 #\nb6 3 80001000 20\nb1 ../secret 4 #\nb1 /new 4 #\nb1 out/new 8 #\n" \
    "b1 pipe 0 #\nbe out/secret #\nbf ../secret # mine #\nbf sub # /sub #\nr13\n"
#define SEMIHOSTING_REST                                                                  \
    "r3 x\nr4 text\nr7\nb8 -1\nbd 80001000 7 20\nr10\nr11\nb12 text #\nb15 80001000 40\n" \
    "b16 80001000\nr30 80001000\nr31\n"
#define HTIF_CALLS                                                                       \
    "h38 0 new # 42\nh40 3 text #\nh44 3 text # 9\nh3e 3 0 0\nh3f 3 80001000 20\n"       \
    "h43 3 80001000 4 1\nh39 3\nh38 0 link # 0\nh3f 3 80001000 20\nh38 0 ../new # 241\n" \
    "h23 0 out/secret #\nh23 0 new #\nh7db 80001000 100\nt101000000000041\nt100000000000000\nt2\n"

static void prepare(void)
{
    static const char *const names[] = {"virt32", "virt64", "malta"};
    static const char *const seeds[] = {
        "0" SEMIHOSTING_FILES "r18 20026",
        "1" SEMIHOSTING_FILES "b18 20026 0",
        "0" SEMIHOSTING_ESCAPES SEMIHOSTING_REST "b20 20026 0",
        "1" SEMIHOSTING_ESCAPES SEMIHOSTING_REST "b20 20026 0",
        "0" HTIF_CALLS "h5d 0",
        "1" HTIF_CALLS "t1",
        ("2r2 new 602\nr5 3 text 4\nr14 3 text 4 9\nr6 3 0 0\nr4 3 80101000 20\nr13 3 80101000 4 "
         "1\n"
         "r8 3 80101000\nr3 3\nr7 new\nr9\nra 1\nrb 1 80101000\nrd n=%d 7\nr1 0"),
        "2r2 link 2\nr4 3 80101000 20\nr2 ../new 201\nr2 /secret 401\nr7 out/secret\nr1 0",
    };
    for (size_t i = 0; i < COUNT_OF(boards); i++) {
        ob_symbol tohost;
        ob_machine *machine =
            machine_named(names[i], (const char *[]){"ram.size=64K", "toolchain.stack=4K", NULL});
        ob_image *program = assemble(machine, "tests/fuzz/mailbox.s");
        MUST(ob_image_symbol, &tohost, program, "tohost");
        boards[i] = (struct board){machine, program, machine->toolchain.data->base, tohost.address};
    }
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        add_seed(seeds[i], strlen(seeds[i]));

    char name[] = "host_calls.XXXXXX";
    bool made = mkdtemp(name) && realpath(name, scratch.text);
    outside = within(&scratch, "outside");
    inside = within(&outside, "inside");
    made = made && atexit(remove_scratch) == 0 && mkdir(outside.text, 0700) == 0;
    assert(made);
    MUST(file_write, within(&outside, "secret").text, SECRET, strlen(SECRET), 0600);
}

static bool run(const uint8_t *data, size_t size)
{
    static const ob_target_ops ops = {sizeof ops,
                                      read_ram,
                                      write_ram,
                                      start,
                                      wait_for_stop,
                                      .get_register = get_register,
                                      .set_register = set_register};
    const struct board *board = &boards[take_choice(&data, &size, COUNT_OF(boards))];
    struct core core = {board, data, size};
    size_t descriptors = count_entries("/proc/self/fd");
    furnish_inside();

    ob_session *session;
    const ob_result *result;
    ob_session_options options = {sizeof options,         .target_ops = &ops,
                                  .target = &core,        .folder = inside.text,
                                  .output = check_output, .input = give_input};
    ob_run_options arguments = {sizeof arguments, (const char *[]){"one", "and two", NULL}};
    MUST(ob_session_open, &session, board->machine, &options);
    MUST(ob_session_load, session, board->program);
    MUST(ob_session_run, &result, session, &arguments);
    bool has_exited = result->outcome == OB_OUTCOME_EXIT && !result->exit_code;
    ob_session_free(session);

    assert(!memmem(core.ram, RAM_SIZE, SECRET, strlen(SECRET)));
    assert(count_entries("/proc/self/fd") == descriptors);
    nftw(inside.text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    check_outside();
    return has_exited;
}

const struct fuzzer fuzz_host_calls = {prepare, run, 400};
