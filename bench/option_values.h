// The values of options that the benchmarks share. A bad one throws BadInput.
#ifndef PADFUSE_BENCH_OPTION_VALUES_H
#define PADFUSE_BENCH_OPTION_VALUES_H

#include <regex>
#include <string>

#include "padfuse.h"

namespace bench {

size_t parse_whole(const std::string &option, const std::string &text, size_t least, size_t most);
double parse_seconds(const std::string &text);
padfuse_type parse_type(const std::string &text);
padfuse_isa parse_isa(const std::string &text);
std::regex parse_filter(const std::string &text);

} // namespace bench

#endif
