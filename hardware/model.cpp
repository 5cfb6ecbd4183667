/* The trigger's RTL as a module that a gateway can load and clock. */
#include "Vtickwire_trigger.h"

#include "trade/roles/gateway/trigger/pins.h"

namespace
{
struct simulation {
    VerilatedContext context;
    std::unique_ptr<Vtickwire_trigger> pins;
};

void *open_model(int seed)
{
    auto *self = new simulation;
    self->context.threads(1);
    self->context.randReset(2);
    self->context.randSeed(seed);
    self->pins = std::make_unique<Vtickwire_trigger>(&self->context);
    return self;
}

void close_model(void *model)
{
    delete static_cast<simulation *>(model);
}

void clock_model(void *model, const rtl_inputs *in, rtl_outputs *out)
{
    Vtickwire_trigger &pins = *static_cast<simulation *>(model)->pins;
    pins.rst = in->rst;
    pins.rx_tdata = in->rx_tdata;
    pins.rx_tkeep = in->rx_tkeep;
    pins.rx_tvalid = in->rx_tvalid;
    pins.rx_tlast = in->rx_tlast;
    pins.rx_tuser = in->rx_tuser;
    pins.tx_tready = in->tx_tready;
    pins.reg_address = in->reg_address;
    pins.reg_write = in->reg_write;
    pins.reg_write_data = in->reg_write_data;
    pins.reg_read = in->reg_read;
    pins.clk = 0;
    pins.eval();
    pins.clk = 1;
    pins.eval();
    *out = {pins.tx_tdata,      pins.reg_read_data, pins.tx_tkeep,          pins.fired_slot, pins.tx_tvalid != 0,
            pins.tx_tlast != 0, pins.tx_tuser != 0, pins.reg_read_ack != 0, pins.fired != 0};
}
} // namespace

extern "C" __attribute__((visibility("default")))
const rtl_module tickwire_rtl_module = {TICKWIRE_VERSION, open_model, close_model, clock_model};
