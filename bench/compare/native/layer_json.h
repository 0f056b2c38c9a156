// What the Python driver needs to know of a layer, so that it need not mirror padfuse's structs.
#ifndef PADFUSE_BENCH_LAYER_JSON_H
#define PADFUSE_BENCH_LAYER_JSON_H

#include <string>

#include "layer.h"

namespace bench {

class JsonObject {
  public:
    JsonObject &number(const char *key, double value);
    // `value` holds no quote, backslash or control character.
    JsonObject &word(const char *key, const std::string &value);
    JsonObject &json(const char *key, const std::string &value);

    std::string text() const { return "{" + members_ + "}"; }

  private:
    std::string members_;
};

std::string layer_json(const Layer &layer);

} // namespace bench

#endif
