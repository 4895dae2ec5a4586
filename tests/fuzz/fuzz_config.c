/* Any bytes as a config file give options within their limits, or an error that says where. */
#include <assert.h>
#include <string.h>

#include "cli/options/config.h"
#include "cli/options/resolve.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    setting_list settings = {0};
    struct options options = {0};
    struct error error = {""};

    if (config_parse("fuzz.conf", (const char *)data, size, &settings, &error) == 0 &&
        options_resolve(&options, &settings, &error) == 0) {
        uint64_t ring_bytes = options.daemon.agent.ring_bytes;

        assert(ring_bytes >= AGENT_RING_BYTES_MIN && ring_bytes <= AGENT_RING_BYTES_MAX);
        assert((ring_bytes & (ring_bytes - 1)) == 0);
        assert(options.daemon.rate_hz > 0);
        assert((options.required_sources & ~options.daemon.sources) == 0);
    } else {
        assert(text_after(error.text, "fuzz.conf"));
    }
    options_finish(&options);
    setting_list_finish(&settings);
    return 0;
}
