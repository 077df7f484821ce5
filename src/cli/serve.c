/* outboard serve */
#include "cli/terminal.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FLUSH_INTERVAL 0.05 /* seconds */

static const char help[] =
    "usage: outboard serve [-m MACHINE] [--bridge PORT] [OPTIONS]\n"
    "\n"
    "Stands in for Coral's RTL simulator: clients load and boot the core through the same socket.\n"
    "The UARTs are on stdout and stdin. It runs until Ctrl-C.\n"
    "\n"
    "  -m MACHINE               a name or a machine file (default: coral-soc)\n"
    "  --set SECTION.KEY=VALUE  change one value of the machine\n"
    "  --bridge [HOST:]PORT     where to listen; 0 is any free port (default: $SPI_DPI_PORT, or "
    "5555)\n"
    "  --protocol 1|2           be that version of the bridge alone (default: answer both)\n"
    "\n"
    "example: outboard serve --bridge 5555 &\n"
    "         outboard run -m coral kernel.c --target coral:localhost:5555\n";

struct serve {
    struct machine_choice machine;
    ob_server_options server;
    bool help;
};

static bool take_protocol(struct parser *parser, unsigned *protocol)
{
    if (!take_value(parser, "--protocol"))
        return false;
    *protocol = strcmp(parser->value, "1") == 0 ? 1 : strcmp(parser->value, "2") == 0 ? 2 : 0;
    if (!*protocol && !parser->failed)
        parser->failed = !complain("--protocol takes 1 or 2, not '%s'", parser->value);
    return true;
}

static bool parse(struct serve *serve, char **arguments)
{
    struct parser parser = {.rest = arguments};
    while (parser_has_more(&parser) && !serve->help) {
        if (take_help(&parser))
            serve->help = true;
        else if (take_value(&parser, "--bridge"))
            serve->server.address = parser.value;
        else if (!take_machine(&parser, &serve->machine) &&
                 !take_protocol(&parser, &serve->server.protocol))
            return complain("serve has no option %s; see outboard serve --help", *parser.rest);
    }
    return !parser.failed;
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
    while (fflush(stdout) == 0 && !stopping)
        if (!succeeded(ob_server_run(server, FLUSH_INTERVAL, &error), &error))
            return STATUS_FAILURE;
    return 0;
}

int command_serve(char **arguments)
{
    ob_session_options session = OB_SESSION_OPTIONS_INIT;
    const char *usual = getenv("SPI_DPI_PORT");
    struct serve serve = {{"coral-soc", list_for(arguments)}, OB_SERVER_OPTIONS_INIT};
    serve.server.address = usual && *usual ? usual : "5555";
    serve.server.session = &session;
    terminal_attach(&session);
    if (!parse(&serve, arguments))
        return STATUS_USAGE;
    if (serve.help)
        return fputs(help, stdout) < 0;

    ob_machine *machine;
    ob_server *server;
    ob_error error;
    if (!succeeded(
            ob_machine_open(&machine, serve.machine.name, serve.machine.settings.items, &error),
            &error))
        return STATUS_FAILURE;
    ob_status status = ob_server_open(&server, machine, &serve.server, &error);
    if (!succeeded(status, &error))
        return status == OB_ERROR_ARGUMENT ? STATUS_USAGE : STATUS_FAILURE;
    return serve_until_stopped(server);
}
