// Gives tensors their memory, reusing that of dead ones.
#ifndef PLACEMENT_H
#define PLACEMENT_H

#include "schedule.h"

// Sets the port and offset of each tensor, and the arena's size.
OrtStatus *place_tensors(schedule *s);

#endif
