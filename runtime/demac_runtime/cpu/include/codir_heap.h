/* In the checking mode every file includes this first, so that its heap blocks are known. */
#pragma redefine_extname malloc codir_check_malloc
#pragma redefine_extname calloc codir_check_calloc
#pragma redefine_extname realloc codir_check_realloc
#pragma redefine_extname aligned_alloc codir_check_aligned_alloc
#pragma redefine_extname free codir_check_free
