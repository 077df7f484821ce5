/* What device/dma and device/tile do with bad input, and with an engine or a kernel that fails. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <outboard/vision.h>
#include <string.h>

enum { WIDTH = 20, HEIGHT = 12 };

/* The late CPU copy, but for one start or wait that fails. */
struct flaky {
    ob_dma dma, late;
    int calls_left, in_flight;
};

struct rig {
    struct flaky engine;
    ob_tile_kernel kernels[OB_TILE_MAX_KERNELS + 1];
    ob_tile_setup setup;
    ob_tile_image images[2];
    ob_tiler tiler;
    uint8_t in[HEIGHT][WIDTH], out[HEIGHT][WIDTH];
    uint64_t scratch[512];
};

static ob_dma_status flaky_start(const ob_dma_channel *channel)
{
    struct flaky *engine = (struct flaky *)channel->dma;
    if (--engine->calls_left == 0)
        return OB_DMA_FAILED;
    engine->in_flight++;
    return engine->late.start(channel);
}

static ob_dma_status flaky_wait(const ob_dma_channel *channel)
{
    struct flaky *engine = (struct flaky *)channel->dma;
    engine->in_flight--;
    return --engine->calls_left == 0 ? OB_DMA_FAILED : engine->late.wait(channel);
}

/* A box filter on a flat image, in 12 tiles. */
static int set_up(void **state)
{
    struct rig *rig = *state = test_calloc(1, sizeof *rig);
    rig->engine.dma = *ob_dma_on_cpu(&rig->engine.late, OB_DMA_LATE);
    rig->engine.dma.start = flaky_start;
    rig->engine.dma.wait = flaky_wait;
    rig->kernels[0] = ob_vision_box3x3();
    rig->setup = (ob_tile_setup){WIDTH,
                                 HEIGHT,
                                 rig->kernels,
                                 1,
                                 &rig->engine.dma,
                                 rig->scratch,
                                 sizeof rig->scratch,
                                 .tile_width = 5,
                                 .tile_height = 4};
    rig->images[0] = (ob_tile_image){rig->in, OB_TILE_U8, WIDTH, HEIGHT, WIDTH};
    rig->images[1] = (ob_tile_image){rig->out, OB_TILE_U8, WIDTH, HEIGHT, WIDTH};
    memset(rig->in, 7, sizeof rig->in);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    ob_tile_delete(&rig->tiler);
    bool leaks = rig->engine.dma.open || rig->engine.in_flight;
    test_free(rig);
    return leaks;
}

static void expect_error(struct rig *rig, ob_tile_status status, const char *words)
{
    char text[OB_TILE_ERROR_TEXT];
    assert_int_not_equal(status, OB_TILE_OK);
    assert_int_equal(status, rig->tiler.error.status);
    if (!strstr(ob_tile_explain(text, &rig->tiler.error), words))
        fail_msg("'%s' is not in '%s'", words, text);
    assert_int_equal(rig->engine.in_flight, 0);
}

static void expect_refusal(struct rig *rig, ob_tile_setup setup, const char *words)
{
    uint32_t open = rig->engine.dma.open;
    expect_error(rig, ob_tile_create(&rig->tiler, &setup), words);
    assert_int_equal(rig->engine.dma.open, open);
    expect_error(rig, ob_tile_process(&rig->tiler, rig->images, 2), "created first");
}

static void create(struct rig *rig)
{
    assert_int_equal(ob_tile_create(&rig->tiler, &rig->setup), OB_TILE_OK);
}

static void expect_good_frame(struct rig *rig)
{
    memset(rig->out, 0, sizeof rig->out);
    assert_int_equal(ob_tile_process(&rig->tiler, rig->images, 2), OB_TILE_OK);
    assert_memory_equal(rig->out, rig->in, sizeof rig->out);
}

/* ---- Create ---- */

static void too_little_scratch_is_told_what_would_do(void **state)
{
    struct rig *rig = *state;
    rig->setup.tile_width = rig->setup.tile_height = 0;
    rig->setup.scratch_size = 47; /* two buffers of 3x3 and two of 1x1, each rounded up to 8 */
    expect_refusal(rig, rig->setup, "a tile of 1x1 needs 48 bytes");
    rig->setup.scratch_size = 48;
    create(rig);
    expect_good_frame(rig);
}

static void a_bad_setup_is_refused(void **state)
{
    struct rig *rig = *state;
    ob_tile_setup bad[] = {rig->setup, rig->setup, rig->setup, rig->setup, rig->setup, rig->setup};
    bad[0].width = 0;
    bad[1].height = OB_TILE_MAX_SIDE + 1;
    bad[2].dma = NULL;
    bad[3].scratch = NULL;
    bad[4].kernel_count = 0;
    bad[5].mode = (ob_tile_mode)3;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        expect_refusal(rig, bad[i], "a set-up needs");

    rig->setup.border = (ob_tile_border)3;
    expect_refusal(rig, rig->setup, "border 3 is not supported; use replicate");
    rig->setup.border = OB_TILE_CONSTANT;
    rig->setup.constant = 256;
    expect_refusal(rig, rig->setup, "constant has to fit u8, which kernel 0 reads");
}

static void a_bad_chain_is_refused(void **state)
{
    struct rig *rig = *state;
    for (size_t i = 0; i <= OB_TILE_MAX_KERNELS; i++)
        rig->kernels[i] = ob_vision_add(OB_TILE_U8, OB_TILE_U8, OB_TILE_U8, OB_VISION_WRAP);
    for (size_t *count = &rig->setup.kernel_count; ++*count <= OB_TILE_MAX_KERNELS + 1;)
        if (*count + 2 > OB_TILE_MAX_IMAGES)
            expect_refusal(rig, rig->setup, "at most 16 kernels, 12 inputs and outputs");

    rig->setup.kernel_count = 2;
    rig->kernels[0] = ob_vision_sobel3x3();
    expect_refusal(rig, rig->setup, "kernel 1 has to take the 2 images");
    rig->kernels[1] = ob_vision_add(OB_TILE_I16, OB_TILE_I16, OB_TILE_U8, OB_VISION_WRAP);
    expect_refusal(rig, rig->setup, "kernels that each have a function");
}

static void the_last_channel_is_given_back_if_two_are_needed(void **state)
{
    struct rig *rig = *state;
    ob_dma_channel others[OB_DMA_CHANNELS - 1];
    for (size_t i = 0; i < OB_DMA_CHANNELS - 1; i++)
        assert_int_equal(ob_dma_create(&others[i], rig->setup.dma), OB_DMA_OK);
    expect_refusal(rig, rig->setup, "it needs 2 DMA channels");
    rig->setup.mode = OB_TILE_SINGLE;
    create(rig);
    expect_good_frame(rig);
    for (size_t i = 0; i < OB_DMA_CHANNELS - 1; i++)
        ob_dma_delete(&others[i]);
}

static void the_largest_frame_can_be_planned(void **state)
{
    struct rig *rig = *state;
    ob_tile_setup setup = {OB_TILE_MAX_SIDE, OB_TILE_MAX_SIDE, rig->kernels, 1, rig->setup.dma};
    const ob_tile_plan *plan = &rig->tiler.plan;
    for (setup.scratch_size = 64; setup.scratch_size; setup.scratch_size <<= 2) {
        assert_int_equal(ob_tile_make_plan(&rig->tiler, &setup), OB_TILE_OK);
        assert_in_range(plan->scratch, 4 * (uint64_t)plan->width * plan->height,
                        setup.scratch_size);
    }
}

/* ---- Process ---- */

static void images_that_do_not_match_are_refused(void **state)
{
    struct rig *rig = *state;
    const struct {
        ob_tile_image output;
        const char *words;
    } cases[] = {
        {{rig->out, OB_TILE_U8, WIDTH, HEIGHT - 1, WIDTH}, "image 1 needs 20x12 pixels"},
        {{rig->out, OB_TILE_I16, WIDTH, HEIGHT, WIDTH}, "image 1 needs pixels of u8"},
        {{rig->out, OB_TILE_U8, WIDTH, HEIGHT, WIDTH - 1}, "a stride of at least 20 bytes"},
        {rig->images[0], "image 1 needs memory of its own"},
    };
    create(rig);
    expect_error(rig, ob_tile_process(&rig->tiler, rig->images, 1), "needs 2 images");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ob_tile_image images[] = {rig->images[0], cases[i].output};
        expect_error(rig, ob_tile_process(&rig->tiler, images, 2), cases[i].words);
    }
    expect_good_frame(rig);
}

static void a_chain_with_no_halo_works_in_place(void **state)
{
    struct rig *rig = *state;
    ob_tile_image images[] = {rig->images[1], rig->images[0], rig->images[1]};
    rig->kernels[0] = ob_vision_add(OB_TILE_U8, OB_TILE_U8, OB_TILE_U8, OB_VISION_WRAP);
    for (; rig->setup.mode <= OB_TILE_DIRECT; rig->setup.mode++) {
        create(rig);
        assert_int_equal(ob_tile_process(&rig->tiler, images, 3), OB_TILE_OK);
        ob_tile_delete(&rig->tiler);
    }
    memset(rig->in, 3 * 7, sizeof rig->in);
    assert_memory_equal(rig->out, rig->in, sizeof rig->out);
}

static bool is_in(const ob_tile_image *image, const uint8_t *byte)
{
    ptrdiff_t offset = byte - (uint8_t *)image->pixels, stride = (ptrdiff_t)image->stride;
    return offset >= 0 && offset / stride < image->height &&
           offset % stride < image->width * (ptrdiff_t)ob_tile_type_size(image->type);
}

/* Sobel's second output is tried at each place around its input and its first, at each stride. */
static void images_are_refused_just_if_they_share_a_byte(void **state)
{
    struct rig *rig = *state;
    int16_t memory[128] = {0};
    uint8_t *bytes = (uint8_t *)memory;
    ob_tile_image images[] = {{memory + 24, OB_TILE_U8, 2, 3, 10},
                              {memory + 64, OB_TILE_I16, 2, 3, 12},
                              {NULL, OB_TILE_I16, 2, 3, 0}};
    rig->kernels[0] = ob_vision_sobel3x3();
    rig->setup.width = 2, rig->setup.height = 3;
    create(rig);
    for (images[2].stride = 4; images[2].stride <= 20; images[2].stride += 2)
        for (size_t place = 0; place < 96; place++) {
            bool shares = false;
            images[2].pixels = memory + place;
            for (const uint8_t *at = bytes; at < bytes + sizeof memory; at++)
                shares |= is_in(&images[2], at) && (is_in(&images[0], at) || is_in(&images[1], at));
            assert_int_equal(ob_tile_process(&rig->tiler, images, 3),
                             shares ? OB_TILE_IN_PLACE : OB_TILE_OK);
        }
}

static void any_transfer_may_fail(void **state)
{
    struct rig *rig = *state;
    for (; rig->setup.mode <= OB_TILE_SINGLE; rig->setup.mode++) {
        create(rig);
        rig->engine.calls_left = 0;
        expect_good_frame(rig);
        int calls = -rig->engine.calls_left;
        assert_true(calls > 2 * 12);
        for (int i = 1; i <= calls; i++) {
            rig->engine.calls_left = i;
            expect_error(rig, ob_tile_process(&rig->tiler, rig->images, 2), "a transfer failed");
            expect_good_frame(rig);
        }
        ob_tile_delete(&rig->tiler);
    }
}

static int fail_once(const ob_tile *tile, void *tiles_left)
{
    (void)tile;
    return --*(int *)tiles_left ? 0 : -22;
}

static void any_tile_may_fail(void **state)
{
    struct rig *rig = *state;
    int tiles_left;
    rig->kernels[rig->setup.kernel_count++] =
        (ob_tile_kernel){fail_once, &tiles_left, {OB_TILE_U8}};
    for (; rig->setup.mode <= OB_TILE_DIRECT; rig->setup.mode++) {
        create(rig);
        for (int i = 0; i < 12; i++) {
            tiles_left = i + 1;
            expect_error(rig, ob_tile_process(&rig->tiler, rig->images, 2),
                         "kernel 1 returned -22");
            assert_int_equal(tiles_left, 0);
            if (rig->setup.mode != OB_TILE_DIRECT)
                assert_true(rig->tiler.error.x == i % 4 * 5 && rig->tiler.error.y == i / 4 * 4);
            expect_good_frame(rig);
        }
        ob_tile_delete(&rig->tiler);
    }
}

/* ---- Channels ---- */

static void clean(const void *start, size_t size)
{
    check_expected_ptr(start);
    check_expected(size);
}

static void invalidate(void *start, size_t size)
{
    check_expected_ptr(start);
    assert_int_equal(((uint8_t *)start)[size - 1], 7); /* it comes after the bytes have landed */
}

static void a_late_copy_lands_at_its_wait_between_the_cache_hooks(void **state)
{
    struct rig *rig = *state;
    ob_dma *dma = &rig->engine.late;
    ob_dma_channel channel;
    ob_dma_transfer rows = ob_dma_2d(rig->out, WIDTH, rig->in, WIDTH, 3, 2);
    dma->clean = clean;
    dma->invalidate = invalidate;
    for (size_t y = 0; y < 2; y++) {
        expect_value(clean, start, rig->in[y]);
        expect_value(clean, start, rig->out[y]);
    }
    expect_value_count(clean, size, 3, 4);
    assert_int_equal(ob_dma_create(&channel, dma), OB_DMA_OK);
    assert_int_equal(ob_dma_start(&channel, &rows, 1), OB_DMA_OK);
    assert_true(rig->out[1][2] != 0 && rig->out[1][2] != 7);
    expect_value(invalidate, start, rig->out[0]);
    expect_value(invalidate, start, rig->out[1]);
    assert_int_equal(ob_dma_wait(&channel), OB_DMA_OK);
    assert_memory_equal(rig->out[1], "\7\7\7", 4);
    ob_dma_delete(&channel);
}

static void a_channel_refuses_misuse(void **state)
{
    struct rig *rig = *state;
    ob_dma_channel channel;
    ob_dma_transfer row = ob_dma_1d(rig->out, rig->in, WIDTH);
    ob_dma_transfer crowded = ob_dma_2d(rig->out, 2, rig->in, WIDTH, 3, 2);
    assert_int_equal(ob_dma_create(&channel, rig->setup.dma), OB_DMA_OK);
    assert_int_equal(ob_dma_start(&channel, &crowded, 1), OB_DMA_BAD_STRIDE);
    assert_int_equal(ob_dma_start(&channel, &row, 1), OB_DMA_OK);
    assert_int_equal(ob_dma_start(&channel, &row, 1), OB_DMA_BUSY);
    ob_dma_delete(&channel);
    assert_memory_equal(rig->out, rig->in, WIDTH);
    assert_int_equal(ob_dma_start(&channel, &row, 1), OB_DMA_NO_CHANNEL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(too_little_scratch_is_told_what_would_do),
        TEST(a_bad_setup_is_refused),
        TEST(a_bad_chain_is_refused),
        TEST(the_last_channel_is_given_back_if_two_are_needed),
        TEST(the_largest_frame_can_be_planned),
        TEST(images_that_do_not_match_are_refused),
        TEST(a_chain_with_no_halo_works_in_place),
        TEST(images_are_refused_just_if_they_share_a_byte),
        TEST(any_transfer_may_fail),
        TEST(any_tile_may_fail),
        TEST(a_late_copy_lands_at_its_wait_between_the_cache_hooks),
        TEST(a_channel_refuses_misuse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
