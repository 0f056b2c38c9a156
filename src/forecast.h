// The input that create plans for.
#ifndef PF_FORECAST_H
#define PF_FORECAST_H

#include "methods/method.h"

pf_forecast pf_forecast_of(const pf_sublayer *layer);

#endif
