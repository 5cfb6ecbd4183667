/* Every record type, once: RECORD(type, name, struct, handler). */
#pragma once

#define REQUEST_RECORDS(RECORD)                                                                                        \
    RECORD(ORDER, order, order_request, core_place)                                                                    \
    RECORD(CANCEL, cancel, cancel_request, core_cancel)                                                                \
    RECORD(QUERY, query, record_query, core_answer_query)                                                              \
    RECORD(QUERY_ORDERS, query_orders, record_query_orders, core_answer_query_orders)                                  \
    RECORD(ARM, arm, arm_request, core_arm)                                                                            \
    RECORD(DISARM, disarm, cancel_request, core_disarm)

#define OTHER_RECORDS(RECORD)                                                                                          \
    RECORD(VENUE_REPORT, venue_report, venue_report, apply_venue_report)                                               \
    RECORD(MARK, mark, record_mark, core_mark)                                                                         \
    RECORD(SESSION_END, session_end, record_session_end, core_end_session)                                             \
    RECORD(PRESSURE, pressure, record_pressure, core_set_pressure)                                                     \
    RECORD(EXECUTION, execution, venue_execution, apply_execution)                                                     \
    RECORD(POSITIONS, positions, record_positions, core_state_positions)                                               \
    RECORD(CAPACITY, capacity, core_capacity, core_define_capacity)                                                    \
    RECORD(SETTINGS, settings, record_settings, core_define_settings)                                                  \
    RECORD(HOLIDAYS, holidays, holiday_list, core_define_holidays)                                                     \
    RECORD(TRADING_DAY, trading_day, record_trading_day, core_set_trading_day)                                         \
    RECORD(INSTRUMENT, instrument, instrument, core_define_instrument)                                                 \
    RECORD(ACCOUNT, account, record_account, core_define_account)                                                      \
    RECORD(POSITION, position, record_position, core_define_position)                                                  \
    RECORD(LIMIT, limit, record_limit, core_set_limit)                                                                 \
    RECORD(HALT, halt, record_target, core_set_halt)                                                                   \
    RECORD(RESUME, resume, record_target, core_set_halt)                                                               \
    RECORD(CANCEL_ALL, cancel_all, record_target, core_cancel_target)                                                  \
    RECORD(DEPOSIT, deposit, record_deposit, core_deposit)                                                             \
    RECORD(SETTLE_PRICE, settle_price, record_settle_price, core_set_settle_price)                                     \
    RECORD(SETTLE, settle, record_settle, core_settle)                                                                 \
    RECORD(RULES, rules, record_rules, core_define_rules)                                                              \
    RECORD(CONTRACT, contract, record_contract, core_define_contract)                                                  \
    RECORD(DELIST, delist, record_symbol, core_delist)                                                                 \
    RECORD(ACCOUNT_TERMS, account_terms, record_account_terms, core_set_account_terms)                                 \
    RECORD(CLOSE_ACCOUNT, close_account, record_target, core_close_account)                                            \
    RECORD(TRADE, trade, record_trade, core_book_outside_trade)                                                        \
    RECORD(BUST, bust, record_bust, core_bust_by_hand)                                                                 \
    RECORD(ADJUST, adjust, record_adjust, core_adjust)                                                                 \
    RECORD(CLOSE_ONLY, close_only, record_target, core_set_halt)                                                       \
    RECORD(OPERATOR_ORDER, operator_order, record_operator_order, core_place_for_account)                              \
    RECORD(OPERATOR_CANCEL, operator_cancel, record_operator_cancel, core_cancel_for_account)                          \
    RECORD(LIQUIDATE, liquidate, record_liquidate, core_liquidate)                                                     \
    RECORD(RATES, rates, record_rates, core_set_rates)                                                                 \
    RECORD(MESSAGE_FEES, message_fees, record_message_fees, core_set_message_fees)
