/*
 * Keeps the library's descriptors from a forked child, which would otherwise hide its parent's death from the peers and
 * hold on to its addresses. In the child each becomes /dev/null, so that its number is not reused for something else.
 */
#pragma once

void forks_withhold(int fd);
/* Before it is closed. */
void forks_forget(int fd);
