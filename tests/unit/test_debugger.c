/* The server for GDB on a target with several harts, through the client's end of a link. */
#include "set_up.h"

#include "base/net.h"
#include "rsp/link.h"
#include <pthread.h>
#include <semaphore.h>

#define PATIENCE 30.0

/* ---- A target whose steps only move a pc, and whose last hart is always the one to stop ---- */

enum { HARTS = 3 };

struct board {
    uint64_t registers[HARTS][OB_REGISTER_PC + 1];
    unsigned selected;
};

static ob_status board_read(void *board, uint64_t address, void *data, size_t size, ob_error *error)
{
    (void)address, (void)error;
    memset(data, (int)((struct board *)board)->selected, size);
    return OB_OK;
}

static ob_status board_write(void *board, uint64_t address, const void *data, size_t size,
                             ob_error *error)
{
    (void)board, (void)address, (void)data, (void)size, (void)error;
    return OB_OK;
}

static ob_status board_start(void *board, uint64_t entry, ob_error *error)
{
    (void)board, (void)entry, (void)error;
    return OB_OK;
}

static ob_status board_wait(void *self, const ob_wait *wait, ob_stop *stop, ob_error *error)
{
    (void)error;
    struct board *board = self;
    stop->reason = wait->step ? OB_STOP_STEPPED : OB_STOP_BREAKPOINT;
    stop->hart = wait->step ? board->selected : HARTS - 1;
    stop->pc = board->registers[stop->hart][OB_REGISTER_PC] += 4;
    return OB_OK;
}

static void board_halt(void *board)
{
    (void)board;
}

static ob_status board_get(void *self, unsigned number, uint64_t *value, ob_error *error)
{
    (void)error;
    const struct board *board = self;
    *value = number <= OB_REGISTER_PC ? board->registers[board->selected][number] : 0;
    return number <= OB_REGISTER_PC ? OB_OK : OB_ERROR_NOT_FOUND;
}

static ob_status board_set(void *self, unsigned number, uint64_t value, ob_error *error)
{
    struct board *board = self;
    ob_status status = board_get(board, number, &(uint64_t){0}, error);
    if (status == OB_OK)
        board->registers[board->selected][number] = value;
    return status;
}

static ob_status board_break(void *board, const uint64_t *addresses, size_t count, ob_error *error)
{
    (void)board, (void)addresses, (void)count, (void)error;
    return OB_OK;
}

static unsigned board_hart_count(void *board)
{
    (void)board;
    return HARTS;
}

static void board_select(void *board, unsigned hart)
{
    ((struct board *)board)->selected = hart;
}

static const ob_target_ops board_ops = {
    .size = sizeof board_ops,
    .read = board_read,
    .write = board_write,
    .start = board_start,
    .wait = board_wait,
    .halt = board_halt,
    .get_register = board_get,
    .set_register = board_set,
    .set_breakpoints = board_break,
    .hart_count = board_hart_count,
    .select_hart = board_select,
};

/* ---- The two ends ---- */

struct server {
    ob_session *session;
    const ob_result *result;
    sem_t listening;
    char address[32];
};

static void note_address(void *context, const char *text)
{
    struct server *server = context;
    if (sscanf(text, "waiting for GDB on %31[^;]", server->address) == 1)
        sem_post(&server->listening);
}

static void *serve(void *context)
{
    struct server *server = context;
    ob_run_options options = OB_RUN_OPTIONS_INIT;
    options.gdb = "0";
    if (ob_session_run(&server->result, server->session, &options, NULL) != OB_OK)
        sem_post(&server->listening);
    return NULL;
}

static void expect(struct link *link, const char *request, const char *reply)
{
    struct packet packet = {0};
    packet_add(&packet, "%s", request);
    link_send(link, &packet);
    assert_int_equal(link_receive(link, &packet, PATIENCE), LINK_PACKET);
    packet.data[packet.size] = '\0';
    assert_string_equal(packet.data, reply);
}

static void converse(struct link *link)
{
    static const char *const script[][2] = {
        {"qfThreadInfo", "m1,2,3"},
        {"qThreadExtraInfo,3", "686172742032"},
        {"T3", "OK"},
        {"T4", "E01"},
        {"Hg2", "OK"},
        {"Pa=2a000000", "OK"},
        {"m80000000,2", "0101"},
        {"vCont;c", "T05thread:3;"},
        {"qC", "QC3"},
        {"pa", "00000000"},
        {"vCont;s:2;c", "T05thread:2;"},
        {"pa", "2a000000"},
        {"p20", "04000000"},
        {"Hc1", "OK"},
        {"s", "T05thread:1;"},
        {"Z2,80000000,4", ""},
    };
    for (size_t i = 0; i < COUNT_OF(script); i++)
        expect(link, script[i][0], script[i][1]);
    link_interrupt(link);
    expect(link, "vKill;1", "OK");
}

static void harts_are_threads(void **state)
{
    (void)state;
    ob_machine *machine = open_machine("virt32", NULL);
    ob_image *image = BUILD(machine, "programs/series.c");

    struct server server = {0};
    struct board board = {0};
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    options.target_ops = &board_ops;
    options.target = &board;
    options.notice = note_address;
    options.context = &server;
    MUST(ob_session_open, &server.session, machine, &options);
    MUST(ob_session_load, server.session, image);

    pthread_t thread;
    int connection;
    struct link link;
    sem_init(&server.listening, 0, 0);
    assert_int_equal(pthread_create(&thread, NULL, serve, &server), 0);
    sem_wait(&server.listening);
    MUST(net_connect, &connection, server.address, PATIENCE);
    link_open(&link, connection);
    converse(&link);
    link_close(&link);
    pthread_join(thread, NULL);
    assert_int_equal(server.result->limit, OB_LIMIT_INTERRUPTED);

    ob_session_free(server.session);
    ob_image_free(image);
    ob_machine_free(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(harts_are_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
