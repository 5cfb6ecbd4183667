/* What the trading application counts. Many seeds in which one of these never happens prove too little, and fail. */
#pragma once

#define TRADE_EVENTS(EVENT)                                                                                            \
    EVENT(COMPARISON, "times that the books equalled the model")                                                       \
    EVENT(TOLD_DIFFERENCE, "times that they differed and the status said so")                                          \
    EVENT(TOLD_SETTLEMENT, "times that it named a wrong settlement")                                                   \
    EVENT(FILL, "fills")                                                                                               \
    EVENT(VENUE_BUST, "busts and corrections booked from the exchange")                                                \
    EVENT(SEQUENCE_RESET, "sequence resets")                                                                           \
    EVENT(UPGRADE, "moves from the old rules after trading")                                                           \
    EVENT(APPLY, "changes applied")                                                                                    \
    EVENT(DELISTING, "delistings")                                                                                     \
    EVENT(EXPIRY, "orders refused for an expired contract")                                                            \
    EVENT(SLOT_REUSE, "accounts in another's slot")                                                                    \
    EVENT(SETTLEMENT, "settlements")                                                                                   \
    EVENT(AMENDMENT, "amendments")                                                                                     \
    EVENT(OUTSIDE_TRADE, "outside trades")                                                                             \
    EVENT(HAND_BUST, "busts by hand")                                                                                  \
    EVENT(OPERATOR_ORDER, "operators' orders")                                                                         \
    EVENT(FORCED_CLOSE, "closes of a liquidation")                                                                     \
    EVENT(HALTED_GRANT, "halts that met armed orders")                                                                 \
    EVENT(MEND, "mends")                                                                                               \
    EVENT(ACKNOWLEDGEMENT, "acknowledgements")                                                                         \
    EVENT(REFUSAL, "refused acts that left every byte")                                                                \
    EVENT(CLOCK_STEP, "clock steps")                                                                                   \
    EVENT(RATE_REFUSAL, "requests over a rate limit")                                                                  \
    EVENT(FIRING, "armed orders fired")                                                                                \
    EVENT(UNHEARD_FIRING, "firings that only the exchange could tell of")                                              \
    EVENT(RENUMBERING, "messages sent one number up")                                                                  \
    EVENT(LAPSE, "armed orders that ended unfired")                                                                    \
    EVENT(SUCCESSION, "armed orders that replaced another")

#define EVENT_ID(id, name) EVENT_##id,
enum { TRADE_EVENTS(EVENT_ID) };
#undef EVENT_ID
