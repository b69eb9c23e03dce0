/* A `main` that returns nothing exits with 0, and not with whatever a register holds. */
void codir_void_main(int, char **, char **);

int main(int count, char **words, char **environment)
{
    codir_void_main(count, words, environment);
    return 0;
}
