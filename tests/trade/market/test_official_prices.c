#include <stdio.h>
#include <stdlib.h>

#include "trade/market/market_test.h"
#include "trade/market/official_prices.h"

/* The prices as "SYMBOL=PRICE@DAY:LINE ...", or the error's sentence. */
static const char *read_prices(const char *text)
{
    static char found[512];
    official_price *prices = NULL;
    size_t count = 0, used = 0;
    if (official_prices_load(text_file("p.csv", text), &prices, &count) < 0)
        return error_text();
    for (const official_price *each = prices; each < prices + count; each++)
        used += (size_t)snprintf(found + used, sizeof found - used, "%s%s=%g@%u:%u", used ? " " : "", each->symbol,
                                 (double)each->price / TW_PRICE_SCALE, each->trading_day, each->line);
    free(prices);
    return found;
}

static void each_layout_gives_the_days_own_price(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"symbol,price\nRU1901,12255\nSA2509.XZCE,1205\nru1901,12255\n", "SA509=1205@0:3 ru1901=12255@0:2"},
        {"ru1901,12255\nm1901,3400\n", "m1901=3400@0:2 ru1901=12255@0:1"},
        {"Code;Prev. Settle;Settle;Price\nru1901;12300;12255;12390\n", "ru1901=12255@0:2"},
        {"合约,结算价(昨),结算价(今)\nru1901,12300,12255\n", "ru1901=12255@0:2"},
        {"TradingDay,InstrumentID,LastPrice,PreSettlementPrice,SettlementPrice\n20181012,ru1901,12390,12300,12255\n"
         "20181012,ru1905,12500,12400,1.7976931348623157e+308\n20181012,cu1901C50000,900,800,850\n",
         "ru1901=12255@20181012:2"},
        /* CZCE */
        {"\t\t\t郑州商品交易所期货每日行情表(2025-06-10)\n合约代码|昨结算   |今收盘   |今结算   "
         "|成交额(万元)|交割结算价\n"
         "SA509 |1,190.00 |1,210.00 |1,205.00 |2,240.54    |\n小计  |         |         |         |2,240.54    |\n"
         "SR601C5600|40.00|42.00|41.50|1.00|\n总计  |         |         |         |2,240.54    |\n",
         "SA509=1205@20250610:3"},
        /* CFFEX */
        {"合约代码,今收盘,今结算,前结算,Delta\nIF2509    "
         ",3910,3908.2,3899,--\n小计,,,,\nIO2509-C-3900,1,2,3,0.5\n合计,,,,\n",
         "IF2509=3908.2@0:2"},
        /* DCE and GFEX */
        {"大连商品交易所 日行情 查询日期：20250610\n商品名称\t交割月份\t前结算价\t\t结算价\t\t成交量\n"
         "豆一\t\t2509\t\t4,100\t\t4,120\t\t7\n豆一小计\t\t\t\t\t\t7\n玉米淀粉\t2509\t2,700\t2,710\t9\n总计\t\t16\n",
         "a2509=4120@20250610:3 cs2509=2710@20250610:5"},
        {"品种名称,合约,前结算价,结算价\n碳酸锂,lc2509,60000,60500\n碳酸锂小计,,,\n", "lc2509=60500@0:2"},
        /* SHFE and INE */
        {"上海期货交易所期货合约行情 "
         "2025年6月10日\n交割月份,前结算,收盘价,结算参考价\n商品名称:铜\n2507,78000,78900,78800\n"
         "小计,,,\n商品名称：铜（BC）,,,\n2507,70000,70100,70050\n商品名称:新品种\n2507,1,2,3\n总计1,,,"
         "\n注：1、报价单位：元/吨\n",
         "bc2507=70050@20250610:7 cu2507=78800@20250610:4"},
        {"PRODUCTID,DELIVERYMONTH,PRESETTLEMENTPRICE,SETTLEMENTPRICE\nrb_f,2510,2990,3000\nrb_f,小计,,\nsc_tas,2510,1,"
         "1\n",
         "rb2510=3000@0:2"},
        {"Created: 2025-06-11\nsymbol,settlement\nrb2510,3000\n", "rb2510=3000@0:3"},
        {"Settlement of 2025-06-10, saved 2025-06-11\nsymbol,settlement\nrb2510,3000\n", "rb2510=3000@0:3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(read_prices(cases[i][0]), cases[i][1]);
}

static void what_could_settle_at_a_wrong_price_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"symbol,price\nSA509,1205\nm1901,1\nSA2509,1206\n", "p.csv:4: SA509 has another price on line 2"},
        {"date,symbol,price\n20250609,m1901,1\n20250610,m1901,1\n", "another trading day"},
        {"InstrumentID,PreSettlementPrice\nru1901,12300\n", "'PreSettlementPrice', which is the day before's"},
        {"symbol,Prev. Settlement\nru1901,12300\n", "the day before's"},
        {"code,price,total_volume\nru1901,12390,5\n", "no column of settlement prices"},
        {"symbol,close\nru1901,12390\n", "no column of settlement prices"},
        {"ru1901,12300,12255\n", "no column of contracts"},
        {"symbol,settlement\nru1901,0\nm1901,\n", "before the exchange settled"},
        {"symbol,settlement\nru1901,-5\n", "above 0"},
        {"symbol,price\nm1901,3400\nru1901,\n", "p.csv:3: column 'price': ru1901 needs its price"},
        {"symbol;price\nSA509;1.205\nT2509;108,9\n", "the point on line 2 marked thousands"},
        {"symbol,settlement\nru1901,122x5\n", "p.csv:2: column 'settlement'"},
        {"symbol,settlement\n橡胶,12255\n", "is not a symbol"},
        {"交割月份,结算价\n2509,4120\n", "no product is named"},
        {"合约\t前结算价\t\t结算价\t成交量\na2509\t\t\t4,100\t4,120\n", "3 values for 4 names"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(read_prices(cases[i][0]), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layout_gives_the_days_own_price),
        cmocka_unit_test(what_could_settle_at_a_wrong_price_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
