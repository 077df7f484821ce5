/* How newlib is built for MIPS. Its own configure script would write this file. */
#ifndef OB_RUNTIME_NEWLIB_H
#define OB_RUNTIME_NEWLIB_H

#define _NEWLIB_VERSION "3"
#define __NEWLIB__ 3

#define _WANT_IO_C99_FORMATS 1
#define _WANT_IO_LONG_LONG 1
#define _CLOCKS_PER_SEC_ 1000000
#define _MB_LEN_MAX 1
#define _HAVE_LONG_DOUBLE 1
#define _LDBL_EQ_DBL 1
#define _ATEXIT_DYNAMIC_ALLOC 1
#define _FVWRITE_IN_STREAMIO 1
#define _UNBUF_STREAM_OPT 1
#define HAVE_INITFINI_ARRAY 1

#endif
