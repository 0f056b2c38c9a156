// A drawing of a plan's border regions that fits a terminal, however many there are.
#ifndef PADFUSE_COMMAND_REGION_MAP_H
#define PADFUSE_COMMAND_REGION_MAP_H

#include "padfuse.h"

void region_map_print(const padfuse_plan *plan, int rank);

#endif
