/*
 * Times a tick from a plug-in's callback to a spinning strategy, beside a bare shm feed's hop with a message of the
 * same size. The two take turns in rounds, between the same two threads and at the pace of 900 contracts.
 */
#pragma once

#include "base/clock.h"
#include "base/cpu.h"
#include "tickwire/market.h"
#include "trade/wire/ticks.h"

/* A round has one tick of each contract. The first is not counted, since first ticks wait for the core. */
enum { CONTRACTS = 900, ROUNDS = 22 };
#define GAP_NS (500 * NS_PER_MS / CONTRACTS)
