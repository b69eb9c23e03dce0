/* What a case may call. Each array is a heap block of exactly its size, so that the sanitiser sees a stray access. */
#ifdef __cplusplus
extern "C" {
#endif
float *floats(int count);
int *ints(int count);
unsigned char *bytes(int count);
void show(const void *data, int size);
void note(double value);
#ifdef __cplusplus
}
#endif
