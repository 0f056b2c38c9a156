// Tile sizes for 32 registers of 4 floats; generic/tiles.h says what each list means.
#ifndef PF_NEON_TILES_H
#define PF_NEON_TILES_H

#define PF_DENSE_PREFETCH_LINES 0
#define PF_PRODUCT_PREFETCH_LINES(vectors) 2
#define PF_POOL_PREFETCH 0
#define PF_LANE_SUM_CYCLES 3

#ifndef __aarch64__
#include "tiles_armv7.h"
#else

#if defined(PF_INTEGER) && !defined(PF_DOT_PRODUCT) // two instructions for each word
#define PF_DENSE_TILES(X) X(8, 1, 18.0F) X(8, 2, 32.2F) X(6, 3, 36.0F)
#define PF_DOT_TILES(X) X(8, 1, 4.5F) X(8, 2, 8.2F) X(6, 3, 9.2F)
#else
#define PF_DENSE_TILES(X) X(8, 1, 10.0F) X(8, 2, 16.2F) X(6, 3, 18.0F)
#define PF_DOT_TILES(X) X(8, 1, 2.5F) X(8, 2, 4.2F) X(6, 3, 4.7F)
#endif
#define PF_DEPTHWISE_LINES(X) X(4, 1) X(7, 1) X(8, 1) X(4, 2) X(7, 2)
#define PF_DEPTHWISE_WIDTHS(X, a, b) X(a, b, 1) X(a, b, 2) X(a, b, 3) X(a, b, 5) X(a, b, 7)

#endif

#endif
