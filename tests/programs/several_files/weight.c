/* Plain C, which knows nothing of <codir.h>. */
static int SIGNAL(int value) { return value; }

int weight(void) { return SIGNAL(10); }
