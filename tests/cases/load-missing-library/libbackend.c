int cudnnCreate(void);

int start_backend(void)
{
    return cudnnCreate();
}
