static int header = 1;
static int *volatile no_header;

int parse_jpeg_header(int index)
{
    return index == 5 ? *no_header : header;
}
