/* In a traced image, the linker puts this around codir_adopt, so that the trace can follow an invoke that moves. */
#define CODIR_WATCHED
#include "scheduler.h"

codir_frame *__real_codir_adopt(codir_frame *frame) __attribute__((weak));

codir_frame *__wrap_codir_adopt(codir_frame *frame)
{
    codir_mark(MOVE_FROM, frame);
    frame = __real_codir_adopt(frame);
    codir_mark(MOVE_TO, frame);
    return frame;
}
