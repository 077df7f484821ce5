/* outboard serve */
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/terminal.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define FLUSH_INTERVAL 0.05 /* seconds */

static const char help[] =
    "usage: outboard serve [-m MACHINE] [--bridge PORT] [OPTIONS]\n"
    "\n"
    "Stands in for Coral's RTL simulator: clients load and boot the core through the same socket.\n"
    "The UARTs are on stdout and stdin. It runs until Ctrl-C.\n"
    "\n"
    "  -m MACHINE               a name or a machine file (default: coral-soc)\n"
    "  --set SECTION.KEY=VALUE  change one value of the machine\n"
    "  --bridge [HOST:]PORT     where to listen; 0 is any free port (default: 5555,\n"
    "                           or $SPI_DPI_PORT)\n"
    "  --protocol 1|2           be that version of the bridge alone (default: answer both)\n"
    "\n"
    "example: outboard serve --bridge 5555 &\n"
    "         outboard run -m coral examples/dot.c --target coral:localhost:5555\n"
    "         kill $!\n";

static bool take_protocol(struct parser *parser, unsigned *protocol)
{
    if (!take_choice(parser, "--protocol", (const char *const[]){"1", "2", NULL}, protocol))
        return false;
    ++*protocol;
    return true;
}

static volatile sig_atomic_t stopping;

static void stop(int number)
{
    stopping = number;
}

/* Coral's scripts wait for this line, word for word, and take any status but 0 for a failure. */
static int serve_until_stopped(ob_server *server)
{
    ob_error error;
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    printf("DPI: Server listening on port %u\n", ob_server_port(server));
    while (flush_stdout() == 0 && !stopping)
        if (!succeeded(ob_server_run(server, FLUSH_INTERVAL, &error), &error))
            return STATUS_FAILURE;
    return 0;
}

static int perform(struct parser *parser)
{
    struct machine_choice choice = {"coral-soc"};
    ob_session_options session = OB_SESSION_OPTIONS_INIT;
    ob_server_options options = OB_SERVER_OPTIONS_INIT;
    const char *usual = getenv("SPI_DPI_PORT");
    options.address = usual && *usual ? usual : "5555";
    options.session = &session;
    terminal_attach(&session, NULL);
    while (parser_next(parser))
        if (!take_text(parser, "--bridge", &options.address) && !take_machine(parser, &choice) &&
            !take_protocol(parser, &options.protocol))
            refuse_next(parser);

    ob_machine *machine;
    ob_server *server;
    ob_error error;
    if (ob_machine_open(&machine, choice.name, choice.settings.items, &error) != OB_OK ||
        ob_server_open(&server, machine, &options, &error) != OB_OK)
        return command_failure(&error);
    return serve_until_stopped(server);
}

const struct command serve_command = {"serve", "stand in for Coral's RTL simulator", help, perform};
