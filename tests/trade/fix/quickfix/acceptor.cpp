/*
 * A venue built on QuickFIX, with dictionary validation on, as an independent peer for the gateway.
 *
 *     quickfix_acceptor FIX44.xml SCRATCH_FOLDER FIX.4.4|FIXT.1.1 CUT_EVERY CLIENT:VENUE...
 *
 * It prints its port, serves until standard input ends, and then prints its totals as JSON. Every third order rests
 * until it is cancelled, and the others fill at their own price. At every CUT_EVERY-th fill (0: never) it first drops
 * the connection, so that the fill can only arrive by resend.
 */
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <limits>
#include <map>
#include <sstream>

#include <quickfix/Application.h>
#include <quickfix/MessageStore.h>
#include <quickfix/Session.h>
#include <quickfix/SocketAcceptor.h>

static int bound_port;

/* QuickFIX listens on every address and has no setting for it, so this takes the C library's place. */
extern "C" int bind(int fd, const sockaddr *,
                    socklen_t) noexcept // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    sockaddr_in address = {};
    socklen_t size = sizeof address;
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (syscall(SYS_bind, fd, &address, size) < 0 || getsockname(fd, reinterpret_cast<sockaddr *>(&address), &size) < 0)
        return -1;
    bound_port = ntohs(address.sin_port);
    return 0;
}

namespace
{

using namespace FIX::FIELD;

class Venue : public FIX::NullApplication
{
  public:
    explicit Venue(long cut_every) : cut_every_(cut_every)
    {
    }

    void print_totals()
    {
        const char *separator = "{";
        for (const char *name :
             {"logons", "orders", "cancels", "fills", "lots", "cuts", "resent", "rejects", "duplicates"}) {
            std::cout << separator << '"' << name << "\": " << totals_[name];
            separator = ", ";
        }
        std::cout << "}" << std::endl;
    }

  private:
    void onLogon(const FIX::SessionID &) override
    {
        totals_["logons"]++;
    }

    void toAdmin(FIX::Message &message, const FIX::SessionID &) override
    {
        if (message.getHeader().getField(MsgType) == FIX::MsgType_Reject) {
            totals_["rejects"]++;
            std::cerr << message.toString() << std::endl;
        }
    }

    void fromApp(const FIX::Message &message, const FIX::SessionID &session) noexcept override
    {
        try {
            totals_["resent"] += message.getHeader().isSetField(PossDupFlag);
            if (message.getHeader().getField(MsgType) == FIX::MsgType_NewOrderSingle)
                take_order(message, session);
            else
                take_cancel(message, session);
        } catch (const std::exception &error) {
            totals_["rejects"]++;
            std::cerr << error.what() << ": " << message.toString() << std::endl;
        }
    }

    FIX::Message report_on(const FIX::Message &request, const char *event, const char *status, int filled, int left)
    {
        FIX::Message report;
        report.getHeader().setField(MsgType, FIX::MsgType_ExecutionReport);
        for (int tag : {ClOrdID, OrigClOrdID, Symbol, Side, OrderQty})
            if (request.isSetField(tag))
                report.setField(tag, request.getField(tag));
        report.setField(OrderID, "Q");
        report.setField(ExecID, "a-rather-long-execution-id-" + std::to_string(++executions_));
        report.setField(ExecType, event);
        report.setField(OrdStatus, status);
        report.setField(CumQty, std::to_string(filled));
        report.setField(LeavesQty, std::to_string(left));
        report.setField(AvgPx, "0");
        return report;
    }

    static void send(FIX::Message report, const FIX::SessionID &session)
    {
        FIX::Session::sendToTarget(report, session);
    }

    void fill(const FIX::Message &order, const FIX::SessionID &session, int lots, int filled, int left)
    {
        totals_["fills"]++;
        if (cut_every_ > 0 && totals_["fills"] % cut_every_ == 0) {
            totals_["cuts"]++;
            FIX::Session::lookupSession(session)->disconnect();
        }
        totals_["lots"] += lots;
        FIX::Message report = report_on(order, "F", left ? "1" : "2", filled, left);
        report.setField(FIX::LastQty(lots));
        report.setField(FIX::LastPx(std::stod(order.getField(Price))));
        send(report, session);
    }

    void take_order(const FIX::Message &order, const FIX::SessionID &session)
    {
        int lots = std::stoi(order.getField(OrderQty));
        bool rests = ++totals_["orders"] % 3 == 0 && order.getField(TimeInForce) == "0";
        totals_["duplicates"] += !resting_.emplace(order.getField(ClOrdID), rests).second;
        send(report_on(order, "0", "0", 0, lots), session);
        if (!rests && lots > 1)
            fill(order, session, lots - 1, lots - 1, 1);
        if (!rests)
            fill(order, session, 1, lots, 0);
    }

    void take_cancel(const FIX::Message &cancel, const FIX::SessionID &session)
    {
        totals_["cancels"]++;
        auto order = resting_.find(cancel.getField(OrigClOrdID));
        if (order != resting_.end() && order->second) {
            order->second = false;
            send(report_on(cancel, "4", "4", 0, 0), session);
            return;
        }
        FIX::Message refusal;
        refusal.getHeader().setField(MsgType, FIX::MsgType_OrderCancelReject);
        for (int tag : {ClOrdID, OrigClOrdID})
            refusal.setField(tag, cancel.getField(tag));
        refusal.setField(OrderID, "Q");
        refusal.setField(OrdStatus, "2");
        refusal.setField(CxlRejResponseTo, "1");
        send(refusal, session);
    }

    long cut_every_, executions_ = 0;
    std::map<std::string, long> totals_;
    std::map<std::string, bool> resting_;
};

/* FIXT.1.1's session messages are FIX 4.4's, with DefaultApplVerID required in the Logon. */
std::string write_transport_dictionary(const std::string &fix44, const std::string &folder)
{
    std::ostringstream read;
    read << std::ifstream(fix44).rdbuf();
    std::string text = read.str(), path = folder + "/FIXT11.xml";
    auto after = [&text](const char *start) { return text.find('>', text.find(start)) + 1; };
    text.insert(after("<fields"), "<field number='1137' name='DefaultApplVerID' type='STRING'/>");
    text.insert(after("<message name='Logon'"), "<field name='DefaultApplVerID' required='Y'/>");
    text.replace(0, after("<fix"), "<fix type='FIXT' major='1' minor='1' servicepack='0'>");
    std::ofstream(path) << text;
    return path;
}

FIX::SessionSettings settings_from(const std::vector<std::string> &arguments)
{
    std::stringstream text;
    text << "[DEFAULT]\nConnectionType=acceptor\nSocketAcceptPort=0\nSocketNodelay=Y\nUseDataDictionary=Y\n"
         << "BeginString=" << arguments[2] << "\n";
    /* QuickFIX starts a new session each day, so its day begins twelve hours from now. */
    std::string hour = std::to_string(100 + (time(nullptr) / 3600 + 12) % 24).substr(1);
    text << "StartTime=" << hour << ":00:01\nEndTime=" << hour << ":00:00\n";
    if (arguments[2] == "FIXT.1.1")
        text << "DefaultApplVerID=FIX.5.0SP2\nAppDataDictionary=" << arguments[0]
             << "\nTransportDataDictionary=" << write_transport_dictionary(arguments[0], arguments[1]) << "\n";
    else
        text << "DataDictionary=" << arguments[0] << "\n";
    for (size_t i = 4; i < arguments.size(); i++) {
        size_t colon = arguments[i].find(':');
        text << "[SESSION]\nTargetCompID=" << arguments[i].substr(0, colon)
             << "\nSenderCompID=" << arguments[i].substr(colon + 1) << "\n";
    }
    return {text};
}

} // namespace

int main(int count, char **arguments)
try {
    if (count < 6)
        throw std::runtime_error("usage: FIX44.xml SCRATCH_FOLDER FIX.4.4|FIXT.1.1 CUT_EVERY CLIENT:VENUE...");
    Venue venue(std::stol(arguments[4]));
    FIX::MemoryStoreFactory store;
    FIX::SocketAcceptor acceptor(venue, store, settings_from({arguments + 1, arguments + count}));
    acceptor.start();
    std::cout << bound_port << std::endl;
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    acceptor.stop(true);
    venue.print_totals();
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << std::endl;
    return 2;
}
