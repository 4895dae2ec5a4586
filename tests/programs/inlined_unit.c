/* Only link-time optimisation can inline this into inlined.c. */
void in_other_unit(void);

void in_other_unit(void)
{
    for (volatile long turn = 0; turn < 4000000; turn++)
        continue;
}
