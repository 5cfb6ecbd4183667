/* The trigger's pins, and a module that runs its RTL under Verilator. tickwire_trigger.sv explains each pin. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t rx_tdata;
    uint32_t reg_write_data;
    uint16_t reg_address;
    uint8_t rx_tkeep;
    bool rst, rx_tvalid, rx_tlast, rx_tuser, tx_tready, reg_write, reg_read;
} rtl_inputs;

typedef struct {
    uint64_t tx_tdata;
    uint32_t reg_read_data;
    uint8_t tx_tkeep, fired_slot;
    bool tx_tvalid, tx_tlast, tx_tuser, reg_read_ack, fired;
} rtl_outputs;

/* The module's symbol `tickwire_rtl_module`. */
typedef struct {
    const char *version;
    /* Its registers and memories start at random. */
    void *(*open)(int seed);
    void (*close)(void *model);
    /* One rising edge. `out` is what the pins show after it. */
    void (*clock)(void *model, const rtl_inputs *in, rtl_outputs *out);
} rtl_module;
