#ifndef TESTS_UNIT_MUST_H
#define TESTS_UNIT_MUST_H

/* Fails a cmocka test with the message of a call that is given `&error`. */
#define MUST(call)                         \
    do {                                   \
        ob_error error;                    \
        if ((call) != OB_OK)               \
            fail_msg("%s", error.message); \
    } while (0)

#endif
