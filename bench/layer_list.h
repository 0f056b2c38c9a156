// Lists of layers: on each line CLASS/NAME, then the layer; # starts a comment.
#ifndef PADFUSE_BENCH_LAYER_LIST_H
#define PADFUSE_BENCH_LAYER_LIST_H

#include <string>
#include <vector>

#include "layer.h"

namespace bench {

// Both throw BadInput, naming the source and line.
std::vector<Layer> parse_layer_list(const std::string &source, const std::string &contents);
std::vector<Layer> read_layer_list(const std::string &path);

// One layer, whose CLASS/NAME may be left out.
Layer parse_layer_argument(const std::string &argument, const std::string &default_name);

} // namespace bench

#endif
