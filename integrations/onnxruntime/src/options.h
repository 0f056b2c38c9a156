// The provider's options.
#ifndef OPTIONS_H
#define OPTIONS_H

#include "api.h"

typedef struct {
    bool claim_all;
    bool follow_onnx;
    bool direct_only;
    padfuse_isa max_isa;
} provider_options;

OrtStatus *options_read(const OrtSessionOptions *session_options, provider_options *options);

#endif
