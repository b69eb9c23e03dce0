/* Linked with host code: the way into its `main`, and the way out to its kernels. */
int main(int, char **, char **);

/* Weak, so that the link can refuse every other name that nothing defines. The runtime has it. */
__attribute__((weak)) void codir_host_enter(int kernel, const void *const *arguments);

int codir_host_main(int count, char **words, char **environment) { return main(count, words, environment); }

void codir_host_call(int kernel, const void *const *arguments) { codir_host_enter(kernel, arguments); }
