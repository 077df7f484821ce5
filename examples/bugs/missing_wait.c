/* A row is read before its transfer has been waited for. This needs --check. Try it on vision. */
#include <outboard/board.h>

uint8_t frame[64] = {1};

int main(void)
{
    volatile uint8_t *row = ob_board_scratch();
    ob_dma_transfer fetch = ob_dma_1d(ob_board_scratch(), frame, sizeof frame);
    ob_dma_channel channel;
    ob_dma_create(&channel, ob_board_dma());
    ob_dma_start(&channel, &fetch, 1);
    int first = row[0];
    ob_dma_wait(&channel);
    ob_dma_delete(&channel);
    return first - 1;
}
