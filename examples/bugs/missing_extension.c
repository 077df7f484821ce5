/* Assembly from another project uses doubles. Try it on coral, which has only singles. */
int main(void)
{
    __asm__ volatile(".option push\n.option arch, +d\nfadd.d fa0, fa1, fa2\n.option pop");
    return 0;
}
