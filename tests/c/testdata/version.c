/* Valid as C99 and as C++. The header comes first, so it must stand alone. */
#include <qkafka.h>

#include <stdio.h>

int main(void) { return puts(qk_version()) < 0; }
