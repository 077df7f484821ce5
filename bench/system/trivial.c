/* Start to exit, and nothing between. */
int main(void)
{
    return 0;
}
