#include "bench/peers/uct_end.h"

#include <stdlib.h>

static ucs_status_t on_message(void *unused, void *data, size_t size, unsigned flags)
{
    (void)unused, (void)flags;
    race_read(data, size);
    return UCS_OK;
}

/* Gives the component's first memory domain. No other component is opened, so no other device is touched. */
static uct_md_h open_domain(const char *name)
{
    uct_component_h *components;
    unsigned count;
    UCX_MUST(uct_query_components(&components, &count));
    for (unsigned i = 0; i < count; i++) {
        uct_md_resource_desc_t domains[64];
        uct_component_attr_t about = {.field_mask =
                                          UCT_COMPONENT_ATTR_FIELD_NAME | UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT};
        UCX_MUST(uct_component_query(components[i], &about));
        if (strcmp(about.name, name) != 0 || about.md_resource_count == 0)
            continue;
        RACE_CHECK(about.md_resource_count <= COUNT_OF(domains));
        about = (uct_component_attr_t){.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES, .md_resources = domains};
        UCX_MUST(uct_component_query(components[i], &about));
        uct_md_config_t *config;
        uct_md_h domain;
        UCX_MUST(uct_md_config_read(components[i], NULL, NULL, &config));
        UCX_MUST(uct_md_open(components[i], domains[0].md_name, config, &domain));
        uct_config_release(config);
        uct_release_component_list(components);
        return domain;
    }
    errx(1, "this UCX finds no '%s' device", name);
}

static void open_iface(uct_end *self, const char *transport, const char *const *settings)
{
    uct_md_h domain = open_domain(strcmp(transport, "rc_verbs") == 0 ? "ib" : transport);
    uct_tl_resource_desc_t *devices;
    unsigned count, at = 0;
    UCX_MUST(uct_md_query_tl_resources(domain, &devices, &count));
    while (at < count && strcmp(devices[at].tl_name, transport) != 0)
        at++;
    RACE_CHECK(at < count);

    uct_iface_config_t *config;
    /* Through the environment, because the names that uct_config_modify takes differ between versions. */
    for (const char *const *setting = settings; *setting; setting += 2)
        RACE_CHECK(setenv(setting[0], setting[1], 1) == 0);
    UCX_MUST(uct_md_iface_config_read(domain, transport, NULL, NULL, &config));
    for (; *settings; settings += 2)
        unsetenv(*settings);
    uct_iface_params_t wish = {.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                                             UCT_IFACE_PARAM_FIELD_RX_HEADROOM,
                               .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
                               .mode.device = {transport, devices[at].dev_name}};
    UCX_MUST(uct_iface_open(domain, self->worker, &wish, config, &self->iface));
    uct_config_release(config);
    uct_release_tl_resource_list(devices);
}

static bool connects_to_iface(const uct_end *self)
{
    return self->limits.cap.flags & UCT_IFACE_FLAG_CONNECT_TO_IFACE;
}

void uct_end_open(uct_end *self, const char *transport, const char *const *settings)
{
    ucs_async_context_t *async;
    UCX_MUST(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async));
    UCX_MUST(uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &self->worker));
    open_iface(self, transport, settings);
    UCX_MUST(uct_iface_query(self->iface, &self->limits));
    RACE_CHECK(self->limits.device_addr_len <= UCT_END_ADDRESS_MAX &&
               self->limits.iface_addr_len <= UCT_END_ADDRESS_MAX && self->limits.ep_addr_len <= UCT_END_ADDRESS_MAX);
    UCX_MUST(uct_iface_set_am_handler(self->iface, UCT_END_MESSAGE_ID, on_message, NULL, 0));
    UCX_MUST(uct_iface_get_device_address(self->iface, (void *)self->address.device));
    if (connects_to_iface(self)) {
        UCX_MUST(uct_iface_get_address(self->iface, (void *)self->address.iface));
    } else {
        uct_ep_params_t wish = {.field_mask = UCT_EP_PARAM_FIELD_IFACE, .iface = self->iface};
        UCX_MUST(uct_ep_create(&wish, &self->endpoint));
        UCX_MUST(uct_ep_get_address(self->endpoint, (void *)self->address.endpoint));
    }
}

void uct_end_connect(uct_end *self, const uct_end_address *peer)
{
    uct_ep_params_t wish = {.field_mask =
                                UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR,
                            .iface = self->iface,
                            .dev_addr = (const void *)peer->device,
                            .iface_addr = (const void *)peer->iface};
    UCX_MUST(connects_to_iface(self)
                 ? uct_ep_create(&wish, &self->endpoint)
                 : uct_ep_connect_to_ep(self->endpoint, wish.dev_addr, (const void *)peer->endpoint));
}
