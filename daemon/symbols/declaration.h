/* Takes the name out of a C++ function's declaration, as `nm -C` prints it. */
#pragma once

/* Shortens it in place to what demangle() makes of its symbol. Other text stays as it is. */
void declaration_trim(char *text);
