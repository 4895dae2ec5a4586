/* perfd-run: the same as `perfd run`. */
#include "cli/verbs/verbs.h"

int main(int argc, char **argv)
{
    return verb_run(argc, argv);
}
