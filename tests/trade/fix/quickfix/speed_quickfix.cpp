/* QuickFIX at its best: one message object and one string used again, with no dictionary, session or store. */
#include "speed.h"

#include <quickfix/Message.h>

uint64_t quickfix_encode_orders(unsigned count)
{
    FIX::Message order;
    FIX::Header &header = order.getHeader();
    header.setField(FIX::BeginString("FIX.4.4"));
    header.setField(FIX::MsgType("D"));
    header.setField(FIX::SenderCompID("TW0"));
    header.setField(FIX::TargetCompID("SHFE"));
    order.setField(FIX::OrdType('2'));
    const FIX::UtcTimeStamp now;
    const std::string account = "account1", symbol = "ru1901", codes = "01";
    std::string id = "00000000010000000000", text;
    uint64_t sum = 0;
    for (unsigned i = 0; i < count; i++) {
        id.back() = static_cast<char>('0' + i % 10);
        header.setField(FIX::MsgSeqNum(static_cast<int>(1000 + i)));
        header.setField(FIX::SendingTime(now, 3));
        order.setField(FIX::ClOrdID(id));
        order.setField(FIX::FIELD::SecondaryClOrdID, FIX::IntConvertor::convert(static_cast<int>(1000 + i)));
        order.setField(FIX::Account(account));
        order.setField(FIX::Symbol(symbol));
        order.setField(FIX::Side(i % 2 ? '1' : '2'));
        order.setField(FIX::OrderQty(1 + i % 16));
        order.setField(FIX::TimeInForce('0'));
        order.setField(FIX::PositionEffect('O'));
        order.setField(FIX::Text(codes));
        order.setField(FIX::Price(12000 + 5 * (i % 64)));
        order.setField(FIX::TransactTime(now, 3));
        sum += order.toString(text).size();
    }
    return sum;
}

uint64_t quickfix_parse_reports(unsigned count, const char *data, size_t size)
{
    const std::string text(data, size);
    FIX::Message report;
    FIX::ClOrdID id;
    FIX::ExecType event;
    FIX::SecondaryExecID trade;
    FIX::LastQty lots;
    FIX::LastPx price;
    uint64_t sum = 0;
    for (unsigned i = 0; i < count; i++) {
        report.setString(text, true); // which checks the length and checksum
        report.getField(id);
        report.getField(event);
        report.getField(trade);
        report.getField(lots);
        report.getField(price);
        sum += static_cast<uint64_t>(lots.getValue() * price.getValue());
    }
    return sum;
}
