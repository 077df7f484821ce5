/* A module's file, as the host reads it. */
#ifndef PACK_PACKED_H
#define PACK_PACKED_H

#include "image/image.h"
#include "machine/machine.h"
#include <outboard/module_format.h>
#include <outboard/pack.h>

/* Where the side file has a module's first byte, and its base, which is just after the table. */
enum { MODULE_FILE_ADDRESS = 0x10000000, MODULE_BASE_ADDRESS = 0x60000000 };

enum { MAX_MODULE_SIZE = 128 << 20 };

/* In the side file. It is a copy of the module's header. */
#define MODULE_HEADER_SECTION ".ob.header" /* ORDER: device/module/stamp.c */

#define NO_SUCH_CPU "modules are for Thumb-2, RV32I and MIPS32 before release 6"

struct ob_packed {
    char *path;
    struct bytes file;
    ob_module_header header; /* in the host's byte order */
    ob_packed_contents contents;
    ob_image *side_file;
    ob_packed_import *imports;
    ob_packed_export *exports;
    size_t name_bytes; /* of those two, as far as they have been read */
};

/* Between a file's byte order and the host's. */
ob_module_header module_header_from(const void *bytes);
void module_header_to(void *bytes, const ob_module_header *header);

/* What the last word has to be. */
uint32_t module_crc(const struct bytes *file);

/* One of the OB_CPU numbers; 0 if the machine cannot have modules. */
unsigned module_cpu_of(const ob_machine *machine);
const char *module_cpu_name(unsigned cpu);

/* Opens a file if it is the side file of the module that has this header; else NULL. */
ob_image *side_file_open(const char *path, const ob_module_header *header);

#endif
