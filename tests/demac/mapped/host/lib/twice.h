float twice(float value);
int *local_address(void);
