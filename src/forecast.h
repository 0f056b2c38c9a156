// The sizes that the methods' costs are modelled for.
#ifndef PF_FORECAST_H
#define PF_FORECAST_H

#include "methods/method.h"

// Every method's tiles lie along the inner axes, so those that hold one pixel and one tap move
// outwards. The taps keep their order. order[a] is the axis that becomes axis a.
void pf_order_axes(const pf_axis axes[PF_AXES], uint8_t order[PF_AXES]);
pf_sublayer pf_reordered(const pf_sublayer *layer, const uint8_t order[PF_AXES]);

// From the hint, or else from a guess.
pf_forecast pf_expected_forecast(const pf_sublayer *layer);
// Of an input with about this many output pixels: a square or a cube, or perhaps one that has size
// 1 wherever the kernel does, as in a converted 1-D layer.
pf_forecast pf_forecast_of_pixels(const pf_sublayer *layer, int64_t pixels, bool only_along_taps);
// These are in order already.
pf_forecast pf_forecast_of_axes(const pf_sublayer *layer, const pf_axis axes[PF_AXES]);

#endif
