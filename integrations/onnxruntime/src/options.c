#include "options.h"

#include <stdio.h>
#include <strings.h>

// ONNX Runtime files a provider's options among the session's, under this prefix.
static const char prefix[] = "ep." PROVIDER_NAME ".";

static OrtStatus *read_flag(const char *name, const char *text, bool *flag) {
    if (strcmp(text, "0") != 0 && strcmp(text, "1") != 0)
        return failure(ORT_INVALID_ARGUMENT, "%s: must be 0 or 1, not '%s'", name, text);
    *flag = text[0] == '1';
    return NULL;
}

static OrtStatus *read_isa(const char *text, padfuse_isa *isa) {
    char choices[128] = "";
    for (*isa = PADFUSE_ISA_AUTO; padfuse_isa_name(*isa) != NULL; (*isa)++) {
        if (strcmp(text, padfuse_isa_name(*isa)) == 0)
            return NULL;
        const size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s, ", padfuse_isa_name(*isa));
    }
    return failure(ORT_INVALID_ARGUMENT, "max_isa: must be one of %snot '%s'", choices, text);
}

static OrtStatus *read_option(const char *name, const char *text, provider_options *options) {
    if (strcmp(name, "claim_all") == 0)
        return read_flag(name, text, &options->claim_all);
    if (strcmp(name, "follow_onnx") == 0)
        return read_flag(name, text, &options->follow_onnx);
    if (strcmp(name, "direct_only") == 0)
        return read_flag(name, text, &options->direct_only);
    if (strcmp(name, "max_isa") == 0)
        return read_isa(text, &options->max_isa);
    return failure(
        ORT_INVALID_ARGUMENT,
        "unknown option '%s': the options are claim_all, follow_onnx, direct_only and max_isa",
        name);
}

OrtStatus *options_read(const OrtSessionOptions *session_options, provider_options *options) {
    *options = (provider_options){.max_isa = PADFUSE_ISA_AUTO};
    OrtKeyValuePairs *entries = NULL;
    TRY(ort->GetSessionOptionsConfigEntries(session_options, &entries));
    const char *const *keys = NULL;
    const char *const *texts = NULL;
    size_t count = 0;
    ort->GetKeyValuePairs(entries, &keys, &texts, &count);

    OrtStatus *status = NULL;
    for (size_t i = 0; i < count && status == NULL; i++)
        if (strncasecmp(keys[i], prefix, strlen(prefix)) == 0)
            status = read_option(keys[i] + strlen(prefix), texts[i], options);
    ort->ReleaseKeyValuePairs(entries);
    return status;
}
