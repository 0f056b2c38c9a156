// One session's execution provider: claims regions of its graphs, and compiles them.
#ifndef PROVIDER_H
#define PROVIDER_H

#include "api.h"

OrtStatus *provider_create(const OrtSessionOptions *session_options, const OrtLogger *logger,
                           OrtEp **created);
void provider_destroy(OrtEp *base);

#endif
