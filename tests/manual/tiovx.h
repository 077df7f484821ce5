/* Declares the names of TIOVX and of its user that the manual's sketch has, so that it compiles. */
#include <outboard/tile.h>

typedef enum { VX_SUCCESS, VX_FAILURE, VX_ERROR_NO_MEMORY } vx_status;
typedef struct instance *tivx_target_kernel_instance;
typedef struct object tivx_obj_desc_t;

typedef struct {
    uint32_t width, height;
    void *mem_ptr[1];
    struct {
        int32_t stride_y;
    } imagepatch_addr[1];
} tivx_obj_desc_image_t;

enum { TIVX_MEM_EXTERNAL, TIVX_MEM_INTERNAL_L2, L2_BYTES = 1 << 16 };

void *tivxMemAlloc(size_t size, int memory);
void *tivxMemShared2TargetPtr(void **shared);
vx_status tivxSetTargetKernelInstanceContext(tivx_target_kernel_instance node, void *context,
                                             size_t size);

extern const ob_tile_kernel blur;
ob_dma *my_engine(void);
struct state *state_of(tivx_target_kernel_instance node);
void free_state(struct state *state);
