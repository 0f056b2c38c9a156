// A model of what ONNX Runtime's CPU provider would spend on a region, in the library's cycles.
#ifndef CPU_MODEL_H
#define CPU_MODEL_H

#include "translation.h"

typedef struct {
    bool is_blocked; // the CPU provider would hold it in its NCHWc layout, or codes channels-last
    bool takes_activation; // a convolution makes it, which would also apply an activation
    bool meets_layer;      // a convolution or pool that stays with the CPU provider touches it
    bool is_reordered;     // its change of layout has been counted
} cpu_value;

typedef struct {
    const translation *t;
    const bool *leaves;       // for each value, whether it is needed outside its region
    double multiply_add;      // the cycles that each takes in a large matrix product
    double multiply_add_8bit; // the same, of uint8 by int8
    int64_t block;            // the channels of a block, or 0 where there is no such layout
    cpu_value *values;
} cpu_model;

// Call it once the regions are final, and free `values` even if it fails.
OrtStatus *cpu_model_init(cpu_model *m, const translation *t, const bool *leaves);

// The cycles that claiming the region takes from the CPU provider. Call it once for each region.
double cpu_model_cycles(const cpu_model *m, const int *members, int count);

#endif
