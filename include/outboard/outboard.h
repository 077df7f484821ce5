/*
 * Outboard's host library: put a program on a bare-metal core, feed it data, run it.
 *
 * Every function follows the same rules:
 *  - One that can fail returns an ob_status and describes the failure in its last argument, which
 *    may be NULL. What it creates comes back through its first argument.
 *  - Every handle has a free function, which accepts NULL.
 *  - The library has no global state. It never prints, exits or installs a signal handler. Handles
 *    are independent, so different threads may use different ones.
 */
#ifndef OUTBOARD_OUTBOARD_H
#define OUTBOARD_OUTBOARD_H

#include <outboard/allocator.h>
#include <outboard/array.h>
#include <outboard/base.h>
#include <outboard/build.h>
#include <outboard/commands.h>
#include <outboard/counters.h>
#include <outboard/image.h>
#include <outboard/inspect.h>
#include <outboard/instruments.h>
#include <outboard/launch.h>
#include <outboard/machine.h>
#include <outboard/pack.h>
#include <outboard/report.h>
#include <outboard/result.h>
#include <outboard/server.h>
#include <outboard/session.h>
#include <outboard/target.h>
#include <outboard/tiling.h>
#include <outboard/volume.h>

#endif
