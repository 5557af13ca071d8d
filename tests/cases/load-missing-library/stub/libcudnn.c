int cudnnCreate(void)
{
    return 0;
}
